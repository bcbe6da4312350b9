/* Draws a first screen. */
#pragma once

#include "render/terminal.h"
#include "views/screen.h"

void render_screen(const Screen *screen, const Terminal *terminal);

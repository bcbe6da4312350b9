/* Draws a first screen. */
#pragma once

#include "render/terminal.h"
#include "tables/screen.h"

void render_screen(const Screen *screen, const Terminal *terminal);

/* The first screen of a build. */
#pragma once

#include "views/build/build_view.h"
#include "views/screen.h"

/* DIRECTORY is the experiment's, as the user would type it. The caller frees the screen. */
Screen *screen_of_build(const BuildView *view, const char *directory);

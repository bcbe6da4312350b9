/* The first screen of a build. */
#pragma once

#include "model/builds/build_model.h"
#include "tables/screen.h"

/* DIRECTORY is the experiment's, as the user would type it. The caller frees the screen. */
Screen *screen_of_build(const BuildModel *model, const char *directory);

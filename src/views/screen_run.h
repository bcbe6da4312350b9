/* The first screen of a run. */
#pragma once

#include "views/run_view.h"
#include "views/screen.h"

/* DIRECTORY is the experiment's, as the user would name it. */
Screen *screen_of_run(const RunView *view, const char *directory);

/* The first screen of a run. */
#pragma once

#include "model/run/run_model.h"
#include "tables/screen.h"

/* DIRECTORY is the experiment's, as the user would name it. */
Screen *screen_of_run(const RunModel *model, const char *directory);

/* Only its tables, which are longer, its trust and its notes. */
Screen *screen_of_run_for_page(const RunModel *model);

/* Adds to the stored profile of a run what --source-dir and --debug-dir lead to. */
#pragma once

#include "cli/choices.h"
#include "record/manifest.h"

/* Reads the text of RUN's code lines again, from PATHS too. */
void improve_sources(Run *run, const SearchPaths *paths);

/* May replace *RUN, but never with one that knows less. MANIFEST is NULL if it is lost. Returns whether there
 * is anything new to store. */
bool improve_run(Run **run, const char *directory, const Manifest *manifest, const SearchPaths *paths);

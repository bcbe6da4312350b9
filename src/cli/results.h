/* From an experiment's directory to what is shown of it: the steps that `run` and `report` share. */
#pragma once

#include "cli/search.h"
#include "record/manifest.h"
#include "render/terminal.h"
#include "views/run_view.h"

/* The options that fill a ViewOptions. FILENAME is GLib's word for any bytes. */
// clang-format off
#define VIEW_OPTION_ENTRIES(rules)                                        \
    {"library", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules).libraries,    \
     "give each matching library a column of its own", "GLOB"},           \
    {"category", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules).categories,  \
     "count the matching libraries as the category NAME", "NAME=GLOB"},  \
    BY_SOURCE_ENTRY(rules)
#define BY_SOURCE_ENTRY(rules)                                            \
    {"by-source", 0, 0, G_OPTION_ARG_NONE, &(rules).by_source,            \
     "merge the loops that came from one source loop"}
// clang-format on

bool results_check_rules(const ViewOptions *rules, GError **error);

/* Analyses the traces of a run that has ended, and stores the profile, or says why it cannot. */
Run *results_analyze(const char *directory, const Manifest *manifest, bool quiet, GError **error);

/* The stored profile, or else a new analysis. It complains of what is damaged, and fails only if nothing is
 * readable. What PATHS add to the profile is stored, and nothing is ever taken from it. */
Run *results_load(const char *directory, const SearchPaths *paths, GError **error);

/* Reads the text of RUN's code lines again, from PATHS too. */
void results_look_for_sources(Run *run, const SearchPaths *paths);

void results_show_screen(const RunView *view, const char *directory, const Terminal *terminal);

/* --source-dir and --debug-dir: more places to look in for what a binary names. */
#pragma once

#include "record/manifest.h"

/* Each is a NULL-terminated list, or NULL. */
typedef struct {
    char **sources, **debug;
} SearchPaths;

// clang-format off
#define SEARCH_OPTION_ENTRIES(paths)                                      \
    {"source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(paths).sources,   \
     "look for source files under DIR too", "DIR"},                       \
    {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(paths).debug,      \
     "look for separate debug files under DIR too", "DIR"}
// clang-format on

/* Fails unless each is a directory, and makes them absolute. */
bool search_paths_resolve(SearchPaths *paths, GError **error);

/* Adds them to the settings, where an analysis looks for them. */
void search_paths_record(const SearchPaths *paths, Manifest *manifest);

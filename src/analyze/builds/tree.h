/* The directories in which a build worked, and the files that describe it there. Nothing is ever written. */
#pragma once

#include "profile/build.h"

/* Every directory in or above which a job ran or left its output, each after its parent. */
GPtrArray *tree_directories(const Build *build);

/* Whether the absolute PATH is DIRECTORY or lies below it. */
bool tree_contains(const char *directory, const char *path);

/* The text of NAME, which may be relative to DIRECTORY. NULL unless it is a regular file of at most 2 GiB. */
char *tree_read(const char *directory, const char *name);

/* The first group of PATTERN's first match in TEXT, where ^ and $ match at each line. TEXT may be NULL. */
char *tree_match(const char *text, const char *pattern);

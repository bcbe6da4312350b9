/* A glob that picks files and directories.
 *
 * Unless it is absolute, it may start at any directory boundary. It ends at one too, so whatever names a
 * directory names all within it, with or without a closing slash and star. A glob without a slash stands for
 * one name; in any other a star also crosses directories. */
#pragma once

#include <stdbool.h>

typedef struct PathGlob PathGlob;

PathGlob *path_glob_new(const char *text);
void path_glob_free(PathGlob *glob);

bool path_glob_matches(const PathGlob *glob, const char *path);

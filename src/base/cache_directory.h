/* Where hotloop keeps what it can make again: $XDG_CACHE_HOME/hotloop. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The path of the folder NAME in the cache, which is made if need be; the caller frees it. NULL if it cannot
 * be made, or if another user could write there. It may still be read-only or full. */
char *cache_directory(const char *name);

/* Makes FOLDER if need be. True if it is this user's and nobody else may write there, as it must be if it
 * holds code. */
bool make_private_folder(const char *folder);

/* Removes the files of FOLDER that were modified longest ago, until the rest take at most LIMIT bytes.
 * Those that are exempt neither go nor count. */
void cache_trim(const char *folder, int64_t limit, bool (*is_exempt)(const char *path));

/* Debug files from the servers that the user lists in DEBUGINFOD_URLS. Internal to this layer. */
#pragma once

#include <glib.h>

/* Returns the path of the file in the user's cache, for g_free; or NULL. BUILD_ID is in hexadecimal.
 * Without DEBUGINFOD_URLS it does nothing at all. A file that no server has is no error. */
char *debuginfod_fetch(const char *build_id, GError **error);

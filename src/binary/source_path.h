/* One spelling for the path of a source file. Internal to this layer. */
#pragma once

/* NAME as seen from the compiler's DIRECTORY (may be NULL), without needless . and .. parts; for g_free.
 * It is relative only if both are, as in packages built with -ffile-prefix-map. */
char *source_path(const char *directory, const char *name);

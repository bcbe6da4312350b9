/* One spelling for the path of a source file. Internal to this layer. */
#pragma once

/* NAME in DIRECTORY, as seen from the compiler's WORKING_DIRECTORY, without needless . and .. parts; for
 * g_free. Either directory may be NULL. It is relative only if all three are, as after -ffile-prefix-map. */
char *source_path(const char *working_directory, const char *directory, const char *name);

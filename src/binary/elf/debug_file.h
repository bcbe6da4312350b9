/* The files that hold the symbols and the DWARF that were stripped from another. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"

/* Where to search: those of USERS (may be NULL) and the system's, as far as the first empty string. */
char **debug_file_directories(char *const *users);

/* Finds the debug file of IMAGE: by build-id, by .gnu_debuglink, and last from debuginfod if the user has set
 * DEBUGINFOD_URLS. NULL if none matches it; PROBLEM is then set only if something was there and could not be
 * used. */
Image *debug_file_open(const Image *image, char **directories, GError **problem);

/* Finds the file into which dwz moved a part of IMAGE's DWARF. LINK and BUILD_ID are from .gnu_debugaltlink.
 */
Elf *debug_file_open_shared(const Image *image, const char *link, const char *build_id, char **directories);

bool debug_file_has_dwarf(const Image *image); /* false for NULL */

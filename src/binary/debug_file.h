/* The file that holds the symbols and the DWARF that were stripped from another. Internal to this layer. */
#pragma once

#include "binary/image.h"

/* Finds the debug file of IMAGE, by build-id and then by .gnu_debuglink; NULL if none matches it. PATH is the
 * image's own, or NULL.
 *
 * The environment variable HOTLOOP_DEBUG_DIRS, a list with colons, replaces /usr/lib/debug. */
Image *debug_file_open(const Image *image, const char *path);

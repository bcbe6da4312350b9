/* The names of a file's code. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/spans.h"

/* Returns sorted spans, one for each address of code that has a symbol in IMAGE or in DEBUG, which may be
 * NULL. They may overlap, and a size is 0 if the file does not give it. Names point into the images or NAMES.
 *
 * Of aliases, the name is the one that a programmer would write. The variants that an indirect function's
 * resolver chooses from take its name if they have none.
 *
 * ALIASES gets, as sorted spans, the other names that may be those of functions which the linker folded. */
GArray *symbols_read(const Image *image, const Image *debug, GStringChunk *names, GArray *aliases);

/* Calls that the loader binds: the slots of the global offset table (GOT), and the stubs of the procedure
 * linkage table (PLT) that jump through them. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/spans.h"

/* Both are sorted spans, named after the function that they lead to, if it has a name. */
typedef struct {
    GArray *slots;
    GArray *stubs;
    GHashTable *definitions; /* from a slot to the address of its function, if the file itself has that */
} Plt;

/* SYMBOLS are the image's own, from symbols_read. Names point into them or the image. */
Plt plt_read(const Image *image, const GArray *symbols);
void plt_clear(Plt *plt);

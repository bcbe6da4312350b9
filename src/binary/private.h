/* The parts of a Binary. Internal to this layer. */
#pragma once

#include "binary/functions.h"

struct Binary {
    Image *image;
    Image *debug; /* or NULL */

    /* Read at the first question about an address. */
    GStringChunk *names;
    GArray *symbols;
    Plt plt;
    Functions *functions;
};

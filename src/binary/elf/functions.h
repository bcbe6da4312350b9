/* The division of a file's code into functions. Internal to this layer and count/. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/plt.h"

typedef struct Functions Functions;

/* IMAGE and SYMBOLS must outlive the result. The names of stubs are added to NAMES. */
Functions *functions_new(const Image *image, const GArray *symbols, const Plt *plt, GStringChunk *names);
void functions_free(Functions *functions);

/* Every byte of code is in exactly one function, whose pointer stays valid. NULL outside code. */
const BinaryFunction *functions_at(Functions *functions, uint64_t address);

/* NULL if there is none, or no proof of it. A function has one cold part at most, and a cold part none. */
const BinaryFunction *functions_cold_part(Functions *functions, const BinaryFunction *function);
const BinaryFunction *functions_parent_of(Functions *functions, const BinaryFunction *part);

/* The parts of a Binary. Internal to this layer and count/. */
#pragma once

#include "binary/elf/functions.h"

struct Binary {
    Image *image;
    Image *debug; /* or NULL */
    char **debug_dirs;
    GError *debug_problem; /* why there is no debug file, if one was expected */

    /* Read at the first question about an address. */
    GStringChunk *names;
    GArray *symbols, *aliases;
    Plt plt;
    Functions *functions;

    /* Filled as flow graphs need them. */
    GHashTable *returning; /* noreturn.c */
    GArray *code_pointers; /* labels.c */

    GArray *variables; /* sorted spans, read when address_name needs them */
};

/* The function or the cold part that holds ADDRESS, or NULL. The first call reads the symbols and the PLT. */
const BinaryFunction *binary_part_at(Binary *binary, uint64_t address);

/* The readable name of the function or variable at ADDRESS, as in "table+0x40", "exp@plt" or "stderr@got".
 * NULL if no symbol covers it. The caller frees it. */
char *address_name(Binary *binary, uint64_t address);

/* The calls that hand a function to the OpenMP runtime. */
#pragma once

#include "binary/openmp/outlined.h"

typedef struct {
    OutlinedKind kind;
    const BinaryFunction *opener;
    uint64_t call;
} Opening;

/* Returns a table from each BinaryFunction that is handed over to its Opening. Of several, which inlining
 * makes, it has that of the smallest opener. Only the functions that call the runtime are decoded. */
GHashTable *openings_find(Binary *binary);

/* Whether SYMBOL, which may be NULL, is one of the runtime's functions that start a team of threads. */
bool openings_starts_team(const char *symbol);

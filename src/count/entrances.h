/* The addresses at which one ELF file's code can be entered other than by an edge of a function's own graph:
 * symbols, addresses taken in code or data, and calls and jumps from other functions. */
#pragma once

#include "binary/flow/flow.h"

typedef struct Entrances Entrances;

/* Reads all of the file's code. The result does not need BINARY, and threads may share it. */
Entrances *entrances_new(Binary *binary);
void entrances_free(Entrances *entrances);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entrances, entrances_free)

/* Whether the file's code uses %gs or changes its base. */
bool entrances_saw_gs(const Entrances *entrances);

/* The entries of the functions that hold floating-point arithmetic: a sorted array of uint64_t. */
const GArray *entrances_arithmetic(const Entrances *entrances);

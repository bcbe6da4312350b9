/* The functions that a compiler outlines from OpenMP constructs, and where they came from. */
#pragma once

#include "binary/source.h"

typedef enum { OUTLINED_NOT, OUTLINED_REGION, OUTLINED_TASK } OutlinedKind;

typedef struct {
    OutlinedKind kind;
    const char *name;             /* "relax [omp region, ams.c:3660]"; NULL if it is not outlined */
    const BinaryFunction *opener; /* the function that passes it to the runtime, or NULL */
} Outlined;

typedef struct Outlines Outlines;

/* Both arguments must outlive the result, which owns the names. */
Outlines *outlines_new(Binary *binary, Sources *sources);
void outlines_free(Outlines *outlines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlines, outlines_free)

Outlined outlines_describe(Outlines *outlines, const BinaryFunction *function);

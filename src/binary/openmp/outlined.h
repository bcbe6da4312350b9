/* The functions that a compiler outlines from OpenMP constructs, and where they came from. */
#pragma once

#include "binary/dwarf/source.h"

typedef enum { OUTLINED_NOT, OUTLINED_REGION, OUTLINED_TASK } OutlinedKind;

typedef struct {
    OutlinedKind kind;
    const char *name;             /* "relax [omp region, ams.c:3660]"; NULL if it is not outlined */
    const BinaryFunction *opener; /* the function that passes it to the runtime, or NULL */
} Outlined;

typedef struct Outlines Outlines;

/* The arguments must outlive the result, which owns the names. MODULE_NAME is for parents without a symbol.
 */
Outlines *outlines_new(Binary *binary, Sources *sources, const char *module_name);
void outlines_free(Outlines *outlines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlines, outlines_free)

/* Without a line, the name has the function's address: "relax [omp region, 0x12b0]". An opener may be
 * outlined itself, and in recursive code openers may form a cycle. */
Outlined outlines_describe(Outlines *outlines, const BinaryFunction *function);

/* Whether SYMBOL, which may be NULL, is one of the runtime's functions that start a team of threads. */
bool openings_starts_team(const char *symbol);

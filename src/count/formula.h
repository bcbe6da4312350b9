/* What each counter of one function is worth, as bytes.
 *
 * Every figure of every loop is a sum of counters, each times a whole number. Row 0 is the function outside
 * its loops, and row N + 1 is loop N. All numbers are LEB128, and signed ones are marked:
 *
 *     formula = row_count counter_count row... counter...
 *     row     = header unknown_figures          an address or 0; a bit for each Figure
 *     counter = term... 0
 *     term    = figures row ±factor...          a bit for each Figure, and a factor for each bit */
#pragma once

#include <glib.h>

#include "format/cursor.h"

enum { NO_COUNTER = -1 };

typedef enum {
    FIGURE_BYTES,
    FIGURE_ITERATIONS,
    FIGURE_ENTRIES,
    FIGURE_SP,
    FIGURE_DP,
    FIGURE_SP_VECTOR,
    FIGURE_DP_VECTOR,

    /* These two are rough: no counter is spent on them. */
    FIGURE_INSTRUCTIONS,
    FIGURE_BURDEN, /* the time that counting adds, as so many of the program's instructions */
    FIGURE_COUNT
} Figure;

enum { EXACT_FIGURES = (1 << FIGURE_INSTRUCTIONS) - 1 };

typedef struct {
    int64_t of[FIGURE_COUNT];
} Figures;

/* A bit for each figure that is not zero. */
unsigned figures_present(const Figures *figures);

/* These append a number and a term of the grammar. */
void formula_put(GByteArray *formula, int64_t value);
void formula_add_term(GByteArray *formula, int row, const Figures *factors);

enum { COUNT_UNKNOWN = -1 };

/* What ran in one loop, or in a function outside its loops; without nested loops. */
typedef struct {
    uint64_t function;
    uint64_t loop; /* the address of its header, or 0 */
    int64_t sp_flops, dp_flops;
    int64_t sp_vector_flops, dp_vector_flops; /* parts of those */
    int64_t bytes;               /* these may be COUNT_UNKNOWN, where the original runs uncounted */
    int64_t iterations, entries; /* of a loop: how often its header ran, and how often it was entered */
    bool inflated; /* counting added so much to so few instructions that their time is probably too long */
} Counted;

/* Appends to COUNTED what ran in FUNCTION, given the AVAILABLE counters from its first on. A damaged formula
 * gives nothing. */
void formula_evaluate(Cursor formula, uint64_t function, const uint64_t *counters, size_t available,
                      GArray *counted);

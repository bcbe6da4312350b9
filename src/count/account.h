/* What each counter of one function is worth, as bytes. Internal to this layer.
 *
 * Every figure of every loop is a sum of counters, each times a whole number. Row 0 is the function outside
 * its loops, and row N + 1 is loop N. All numbers are LEB128, and signed ones are marked:
 *
 *     account = row_count counter_count row... counter...
 *     row     = header unknown_figures          an address or 0; a bit for each Figure
 *     counter = term... 0
 *     term    = figures row ±factor...          a bit for each Figure, and a factor for each bit */
#pragma once

#include "count/ledger.h"
#include "format/cursor.h"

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

/* These append to ACCOUNT, and are called in the order of the grammar. */
void account_begin(GByteArray *account, int row_count, int counter_count);
void account_add_row(GByteArray *account, uint64_t header, unsigned unknown_figures);
void account_add_term(GByteArray *account, int row, const Figures *factors);
void account_end_counter(GByteArray *account);

/* Appends to COUNTED what ran in FUNCTION, given the AVAILABLE counters from its first on. A damaged account
 * gives nothing. */
void account_settle(Cursor account, uint64_t function, const uint64_t *counters, size_t available,
                    GArray *counted);

#include "count/formula.h"

/* A loop is inflated if counting adds more than one part in so many. */
enum { TOLERATED_BURDEN = 4 };

typedef struct {
    uint64_t header;
    uint64_t unknown;
    uint64_t sums[FIGURE_COUNT]; /* they wrap around, since factors may be negative */
} Row;

unsigned figures_present(const Figures *figures)
{
    unsigned present = 0;

    for (int i = 0; i < FIGURE_COUNT; i++)
        present |= (unsigned)(figures->of[i] != 0) << i;
    return present;
}

/* ---- Writing ---- */

/* A signed LEB128 that is not negative reads as an unsigned one too. */
void formula_put(GByteArray *formula, int64_t value)
{
    for (bool more = true; more; value >>= 7) {
        more = value < -64 || value >= 64;
        g_byte_array_append(formula, &(uint8_t){(uint8_t)((value & 0x7f) | more << 7)}, 1);
    }
}

void formula_add_term(GByteArray *formula, int row, const Figures *factors)
{
    unsigned present = figures_present(factors);

    if (!present)
        return;
    formula_put(formula, present);
    formula_put(formula, row);
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (factors->of[i])
            formula_put(formula, factors->of[i]);
}

/* ---- Reading ---- */

static void add_terms(Cursor *formula, uint64_t count, Row *rows, uint64_t row_count)
{
    for (uint64_t present; (present = cursor_uleb(formula));) {
        uint64_t row = cursor_uleb(formula);

        if (row >= row_count) {
            cursor_fail(formula);
            return;
        }
        for (int i = 0; i < FIGURE_COUNT; i++)
            if (present >> i & 1)
                rows[row].sums[i] += count * (uint64_t)cursor_sleb(formula);
    }
}

/* A thread that stopped on its way has left flow that is not conserved, so a sum can fall below zero. */
static int64_t figure_of(const Row *row, Figure figure)
{
    return row->unknown >> figure & 1 ? COUNT_UNKNOWN : MAX((int64_t)row->sums[figure], 0);
}

static void append_row(GArray *counted, uint64_t function, const Row *row)
{
    Counted result = {
        .function = function,
        .loop = row->header,
        .sp_flops = figure_of(row, FIGURE_SP),
        .dp_flops = figure_of(row, FIGURE_DP),
        .sp_vector_flops = MIN(figure_of(row, FIGURE_SP_VECTOR), figure_of(row, FIGURE_SP)),
        .dp_vector_flops = MIN(figure_of(row, FIGURE_DP_VECTOR), figure_of(row, FIGURE_DP)),
        .bytes = figure_of(row, FIGURE_BYTES),
        .iterations = figure_of(row, FIGURE_ITERATIONS),
        .entries = figure_of(row, FIGURE_ENTRIES),
        .inflated = figure_of(row, FIGURE_BURDEN) > figure_of(row, FIGURE_INSTRUCTIONS) / TOLERATED_BURDEN,
    };

    /* Entries may be derived from exits, and a loop that still runs has had none. */
    if (result.iterations > 0 && result.entries == 0)
        result.entries = 1;
    g_array_append_val(counted, result);
}

void formula_evaluate(Cursor formula, uint64_t function, const uint64_t *counters, size_t available,
                      GArray *counted)
{
    uint64_t row_count = cursor_uleb(&formula), counter_count = cursor_uleb(&formula), any = 0;

    if (row_count > cursor_left(&formula) || counter_count > available)
        return;
    for (uint64_t i = 0; i < counter_count; i++)
        any |= counters[i];
    if (!any)
        return;

    g_autofree Row *rows = g_new0(Row, row_count);
    for (uint64_t i = 0; i < row_count; i++) {
        rows[i].header = cursor_uleb(&formula);
        rows[i].unknown = cursor_uleb(&formula);
    }
    for (uint64_t i = 0; i < counter_count; i++)
        add_terms(&formula, counters[i], rows, row_count);
    for (uint64_t i = 0; i < row_count && !formula.failed; i++)
        append_row(counted, function, &rows[i]);
}

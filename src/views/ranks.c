/* Sets of ranks are kept as ranges, for the size of a job is whatever a variable said. */
#include "views/ranks.h"

#include <inttypes.h>

#include "format/plan.h"

enum { MOST_RANGES_NAMED = 8 };

typedef struct {
    int64_t first, last;
} Range;

static GArray *ranges_new(void)
{
    return g_array_new(false, false, sizeof(Range));
}

static int by_first(const void *a, const void *b)
{
    const Range *x = a, *y = b;

    return (x->first > y->first) - (x->first < y->first);
}

/* Sorts RANGES, and joins those that overlap or touch. */
static void normalize(GArray *ranges)
{
    guint count = 0;

    g_array_sort(ranges, by_first);
    for (guint i = 0; i < ranges->len; i++) {
        const Range range = g_array_index(ranges, Range, i);
        Range *previous = count ? &g_array_index(ranges, Range, count - 1) : NULL;

        if (previous && range.first - 1 <= previous->last)
            previous->last = MAX(previous->last, range.last);
        else
            g_array_index(ranges, Range, count++) = range;
    }
    g_array_set_size(ranges, count);
}

/* The ranks below SIZE that are not in RANGES, which are normalized. */
static GArray *complement(const GArray *ranges, int64_t size)
{
    GArray *gaps = ranges_new();
    int64_t next = 0;

    for (guint i = 0; i < ranges->len && next < size; i++) {
        const Range *range = &g_array_index(ranges, Range, i);

        if (range->first > next)
            g_array_append_val(gaps, ((Range){next, MIN(range->first, size) - 1}));
        next = MIN(range->last, size - 1) + 1;
    }
    if (next < size)
        g_array_append_val(gaps, ((Range){next, size - 1}));
    return gaps;
}

static int64_t count_ranks(const GArray *ranges)
{
    int64_t count = 0;

    for (guint i = 0; i < ranges->len; i++)
        count += g_array_index(ranges, Range, i).last - g_array_index(ranges, Range, i).first + 1;
    return count;
}

/* "rank 2" or "ranks 2-3,8". */
static const char *name_ranks(Table *table, const GArray *ranges)
{
    g_autoptr(GString) text = g_string_new(count_ranks(ranges) == 1 ? "rank" : "ranks");

    for (guint i = 0; i < MIN(ranges->len, MOST_RANGES_NAMED); i++) {
        const Range *range = &g_array_index(ranges, Range, i);

        g_string_append_printf(text, "%c%" PRId64, i ? ',' : ' ', range->first);
        if (range->last > range->first)
            g_string_append_printf(text, "-%" PRId64, range->last);
    }
    return table_keep(table, "%s%s", text->str, ranges->len > MOST_RANGES_NAMED ? " and more" : "");
}

static void warn_of_missing(Table *table, const GArray *present, int64_t size)
{
    g_autoptr(GArray) missing = complement(present, size);

    if (missing->len)
        warnings_add(table, "missing-ranks",
                     table_keep(table, "%" PRId64 " of the job's %" PRId64 " ranks left no record: %s",
                                count_ranks(missing), size, name_ranks(table, missing)),
                     "record into a directory that all nodes share, and " RANKS_REMEDY);
}

void ranks_check(Table *table, const RunView *view)
{
    g_autoptr(GArray) present = ranges_new(), uncounted = ranges_new();
    int64_t size = 0;

    for (Id id = 0; id < rows_in(view->run->processes); id++) {
        const Process *process = run_process(view->run, id);
        const Range rank = {process->rank, process->rank};

        if (view->processes[id].role != ROLE_RANK)
            continue;
        size = MAX(size, process->job_size);
        g_array_append_val(present, rank);
        if (!g_strcmp0(process->refusal, PLAN_OUT_OF_REACH))
            g_array_append_val(uncounted, rank);
    }
    normalize(present);
    normalize(uncounted);
    warn_of_missing(table, present, size);
    if (uncounted->len)
        warnings_add(table, "uncounted-ranks",
                     table_keep(table,
                                "no FLOPs were counted in %s: " PLAN_OUT_OF_REACH ", as from another node",
                                name_ranks(table, uncounted)),
                     RANKS_REMEDY);
}

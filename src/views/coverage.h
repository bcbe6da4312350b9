/* The time in each region of the code, over all threads.
 *
 * A region is a function, and has its id. One more region, the last, holds the time without samples. */
#pragma once

#include "views/figures.h"
#include "views/run_view.h"

typedef struct {
    Id function; /* NONE for the unsampled time */
    int64_t samples;
    int64_t cpu_ns, kernel_ns; /* without its callees */
    int64_t with_callees_ns;   /* recursion counts once */
    Spread seconds, percent;   /* tᵢ and 100 · tᵢ / Tᵢ, over the threads with time here */
    int64_t *share_ns;         /* cpu_ns by share; NULL if that is 0 */
} Region;

typedef struct {
    const RunView *view;
    Region *regions;
    Id region_count;
    GArray *order; /* the ids of the regions with time, their callees' included; by cpu_ns, largest first */
} Coverage;

Coverage *coverage_new(const RunView *view);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

static inline const Region *coverage_nth(const Coverage *coverage, guint place)
{
    return &coverage->regions[g_array_index(coverage->order, Id, place)];
}

/* Replaces what TALLY, of region_count ids, holds with the time of THREAD in each region. */
void coverage_tally_thread(const Coverage *coverage, Id thread, Tally *tally);

const char *coverage_name(const Coverage *coverage, const Region *region);

/* NULL for the unsampled time. */
const char *coverage_module(const Coverage *coverage, const Region *region);

/* The share that most of the region's time is in; NULL if it has no time of its own. */
const char *coverage_category(const Coverage *coverage, const Region *region);

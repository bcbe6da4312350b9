/* The time in each region of the code, over all threads.
 *
 * The regions are the functions, under their own ids; then the loops; and last, one for the time without
 * samples. They form a forest, with each function's loops beneath it. In a view by source, the loops of one
 * source loop share the region of the first of them, and the regions of the others stay out of the forest. */
#pragma once

#include "views/figures.h"
#include "views/run/flops.h"
#include "views/run/run_view.h"

typedef struct {
    Id function;                          /* NONE for the unsampled time */
    Id loop;                              /* NONE unless it is one */
    Id parent, first_child, next_sibling; /* regions, or NONE. Siblings go by cpu_ns, largest first */
    Id next_merged;                       /* the region of the next loop that is merged with it, or NONE */

    int64_t exclusive_ns, exclusive_samples; /* in no nested loop */
    double max_exclusive_s;

    /* With nested loops, but without callees. */
    int64_t samples, cpu_ns, kernel_ns;
    Spread seconds, percent; /* tᵢ and 100 · tᵢ / Tᵢ, over the threads with time here */
    int64_t *share_ns;       /* cpu_ns by share; NULL if that is 0, and for a loop */

    int64_t with_callees_ns; /* recursion counts once */

    Operations exclusive, inclusive; /* as far as they were counted; the second without iterations */
    int64_t inflated_ns; /* in code that counting slowed: exclusive for a loop, inclusive for a function */
} Region;

typedef struct Coverage {
    const RunView *view;
    Region *regions;
    Id region_count;
    GArray *order; /* the ids of the roots with FLOPs or time, callees' included; by cpu_ns, largest first */
    Id *region_of_loop;
    int64_t *loop_ns; /* by loop: its exclusive time before any merging */
} Coverage;

/* A view has one already. */
Coverage *coverage_new(const RunView *view);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

/* Numbers the loops from 1, in the order of the table `loops`; those of functions without time follow.
 * Returns the numbers by loop, which the caller frees. COVERAGE must not be by source. */
int *coverage_number_loops(const Coverage *coverage);

/* Hottest first, for g_qsort_with_data and its kin: FIRST and SECOND point to ids in REGIONS. */
int coverage_compare_regions(gconstpointer first, gconstpointer second, gpointer regions);

static inline const Region *coverage_nth(const Coverage *coverage, guint place)
{
    return &coverage->regions[g_array_index(coverage->order, Id, place)];
}

/* The innermost region around the instruction at which STACK ends. */
Id coverage_region_at(const Coverage *coverage, Id stack);

/* Whether the region INNER is OUTER, or nested in it. */
bool coverage_is_within(const Coverage *coverage, Id inner, Id outer);

/* Walks a function's loops depth first: the one after REGION, or NULL. Keeps *DEPTH, if given, up to date. */
const Region *coverage_next_loop(const Coverage *coverage, const Region *region, int *depth);

/* Of a region's merged loops, the one that took most time; without any, the one with the widest vectors. */
Id coverage_main_loop(const Coverage *coverage, const Region *region);

/* The facts of a loop's region. Merged loops have the address of the first, the lines of them all, and an
 * iteration of the main one. */
Loop coverage_loop(const Coverage *coverage, const Region *region);

/* The loop whose number a loop's region goes by: of merged loops, the one with the lowest. */
Id coverage_namesake(const Coverage *coverage, const Region *region);

/* Replaces what TALLY, of region_count ids, holds with the inclusive time of THREAD in each region. */
void coverage_tally_thread(const Coverage *coverage, Id thread, Tally *tally);

/* The counts that stand for a region, and their speed: a loop's exclusive ones, a function's inclusive. */
const Operations *coverage_operations(const Region *region);
Speed coverage_speed(const Coverage *coverage, const Region *region);

/* Whether most of that time is in code that counting has probably slowed. */
bool coverage_is_inflated(const Region *region);

/* Of the region's function. */
const char *coverage_name(const Coverage *coverage, const Region *region);

/* NULL for the unsampled time. */
const char *coverage_module(const Coverage *coverage, const Region *region);

/* The share that most of a function's time is in; NULL if it has no time of its own. */
const char *coverage_category(const Coverage *coverage, const Region *region);

/* Whether that share is MPI or another parallel runtime. */
bool coverage_is_runtime(const Coverage *coverage, const Region *region);

/* Whether the user can change the function of REGION: it is in no runtime, system or math library. */
bool coverage_is_users(const Coverage *coverage, const Region *region);

/* The time in each function and loop, over all threads. Each is a hotspot, however little it took.
 *
 * The hotspots are the functions, under their own ids; then the loops; and last, one for the time without
 * samples. They form a forest, with each function's loops beneath it. In a model by source, the loops of one
 * source loop share the hotspot of the first of them, and the hotspots of the others stay out of the forest.
 */
#pragma once

#include "model/figures.h"
#include "model/run/flops.h"
#include "model/run/run_model.h"

typedef struct {
    Id function;                          /* NONE for the unsampled time */
    Id loop;                              /* NONE unless it is one */
    Id parent, first_child, next_sibling; /* hotspots, or NONE. Siblings go by cpu_ns, largest first */
    Id next_merged;                       /* the hotspot of the next loop that is merged with it, or NONE */

    int64_t exclusive_ns, exclusive_samples; /* in no nested loop */
    double max_exclusive_s;

    /* With nested loops, but without callees. */
    int64_t samples, cpu_ns, kernel_ns;
    Spread seconds, percent; /* tᵢ and 100 · tᵢ / Tᵢ, over the threads with time here */
    int64_t *category_ns;    /* cpu_ns by category; NULL if that is 0, and for a loop */

    int64_t with_callees_ns; /* recursion counts once */

    Operations exclusive, inclusive; /* as far as they were counted; the second without iterations */
    int64_t inflated_ns; /* in code that counting slowed: exclusive for a loop, inclusive for a function */
} Hotspot;

typedef struct FlatProfile {
    const RunModel *model;
    Hotspot *hotspots;
    Id hotspot_count;
    GArray *order; /* the ids of the roots with FLOPs or time, callees' included; by cpu_ns, largest first */
    Id *hotspot_of_loop;
    int64_t *loop_ns; /* by loop: its exclusive time before any merging */
} FlatProfile;

/* A model has one already. */
FlatProfile *flat_profile_new(const RunModel *model);
void flat_profile_free(FlatProfile *flat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlatProfile, flat_profile_free)

/* Numbers the loops from 1, in the order of the table `loops`; those of functions without time follow.
 * Returns the numbers by loop, which the caller frees. FLAT must not be by source. */
int *flat_profile_number_loops(const FlatProfile *flat);

/* Hottest first, for g_qsort_with_data and its kin: FIRST and SECOND point to ids in HOTSPOTS. */
int flat_profile_compare_hotspots(gconstpointer first, gconstpointer second, gpointer hotspots);

static inline const Hotspot *flat_profile_nth(const FlatProfile *flat, guint position)
{
    return &flat->hotspots[g_array_index(flat->order, Id, position)];
}

/* The innermost hotspot around the instruction at which STACK ends. */
Id flat_profile_hotspot_at(const FlatProfile *flat, Id stack);

/* Whether the hotspot INNER is OUTER, or nested in it. */
bool flat_profile_is_within(const FlatProfile *flat, Id inner, Id outer);

/* Walks a function's loops depth first: the one after HOTSPOT, or NULL. Keeps *DEPTH, if given, up to date.
 */
const Hotspot *flat_profile_next_loop(const FlatProfile *flat, const Hotspot *hotspot, int *depth);

/* Of a hotspot's merged loops, the one that took most time; without any, the one with the widest vectors. */
Id flat_profile_main_loop(const FlatProfile *flat, const Hotspot *hotspot);

/* The facts of a loop's hotspot. Merged loops have the address of the first, the lines of them all, and an
 * iteration of the main one. */
Loop flat_profile_loop(const FlatProfile *flat, const Hotspot *hotspot);

/* The loop whose number a loop's hotspot goes by: of merged loops, the one with the lowest. */
Id flat_profile_namesake(const FlatProfile *flat, const Hotspot *hotspot);

/* Replaces what TALLY, of hotspot_count ids, holds with the inclusive time of THREAD in each hotspot. */
void flat_profile_tally_thread(const FlatProfile *flat, Id thread, Tally *tally);

/* The counts that stand for a hotspot, and their speed: a loop's exclusive ones, a function's inclusive. */
const Operations *flat_profile_operations(const Hotspot *hotspot);
Speed flat_profile_speed(const FlatProfile *flat, const Hotspot *hotspot);

/* Whether most of that time is in code that counting has probably slowed. */
bool flat_profile_is_inflated(const Hotspot *hotspot);

/* Of the hotspot's function. */
const char *flat_profile_name(const FlatProfile *flat, const Hotspot *hotspot);

/* NULL for the unsampled time. */
const char *flat_profile_module(const FlatProfile *flat, const Hotspot *hotspot);

/* The category that most of a function's time is in; NULL if it has no time of its own. */
const char *flat_profile_category(const FlatProfile *flat, const Hotspot *hotspot);

/* Whether that category is MPI or another parallel runtime. */
bool flat_profile_is_runtime(const FlatProfile *flat, const Hotspot *hotspot);

/* Whether the user can change the function of HOTSPOT: it is in no runtime, system or math library. */
bool flat_profile_is_users(const FlatProfile *flat, const Hotspot *hotspot);

/* The little arithmetic that tables share. A figure that does not exist is NaN, which a table leaves empty.
 */
#pragma once

#include <math.h>

#include "profile/facts.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* 95% of a normal distribution lie within this many standard deviations of its mean. */
#define NORMAL_95 1.959963984540054

/* Fewer samples give no speed, or speedup, worth the name. */
enum { FEWEST_SAMPLES = 20 };

static inline double to_seconds(int64_t ns)
{
    return ns < 0 ? NAN : (double)ns / 1e9;
}

static inline double to_megabytes(int64_t kb)
{
    return kb < 0 ? NAN : (double)kb / 1024;
}

static inline double or_unknown(int64_t count)
{
    return count == NONE ? NAN : (double)count;
}

static inline double ratio_of(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static inline double percent_of(int64_t part, int64_t whole)
{
    return 100 * ratio_of((double)part, (double)whole);
}

/* For hash tables whose keys are numbers packed into a pointer: g_direct_hash would drop the upper half. */
guint packed_hash(gconstpointer key);

/* Half the 95% Wilson interval of the share that HITS are of SAMPLES, in points. */
double wilson_error_pct(int64_t hits, int64_t samples);

/* How a figure varies over threads or ranks. All zeros is an empty one. */
typedef struct {
    int count;
    double min, mean, max;
    Id largest;     /* whose figure is max */
    double squares; /* the sum of squared differences from the mean */
} Spread;

void spread_add(Spread *spread, Id whose, double figure);

/* The sample standard deviation, with n − 1. */
double spread_deviation(const Spread *spread);

/* Sums by id that cost only as much as the ids that are used, to be filled anew for each thread. */
typedef struct {
    int64_t *ns; /* by id */
    GArray *ids; /* those whose sum is not zero */
} Tally;

Tally *tally_new(Id id_count);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

void tally_add(Tally *tally, Id id, int64_t ns);
void tally_reset(Tally *tally);

/* Orders the ids by their sums, largest first. */
void tally_sort(Tally *tally);

static inline Id tally_id(const Tally *tally, guint index)
{
    return g_array_index(tally->ids, Id, index);
}

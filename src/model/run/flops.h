/* What was counted in a run, over all processes but launchers; what was not, and why; and the cores' peak. */
#pragma once

#include "model/figures.h"
#include "model/run/run_model.h"

#define FLOPS_OFF_NOTE "Nothing was counted in this run. Record it with --flops count."

/* Of a loop, or of a function outside its loops. */
typedef struct {
    Operations operations;
    double inflation; /* positive if most of the work was in processes in which counting slowed it */
} CodeFlops;

typedef struct {
    CodeFlops outside_loops;
    bool known;           /* it has no arithmetic, or was counted in some process */
    int64_t uncounted_ns; /* its user time where it was not counted */
    int64_t misses;       /* how often it was entered though refused */
    const char *reason;   /* for those; or NULL */
} FunctionFlops;

/* Arithmetic that may be missing, though no sample or counter names its function. */
typedef struct {
    const char *code; /* such as "(any function)" */
    const char *file; /* or NULL */
    const char *reason;
} CountGap;

typedef struct Flops {
    bool wanted;   /* counting was on */
    bool counted;  /* and some process was not refused */
    bool is_short; /* code ran that was not counted */
    GArray *gaps;  /* of CountGap */
    int inexact_processes;
    Operations total;
    FunctionFlops *functions;
    CodeFlops *loops;
    int64_t user_ns, uncounted_ns;         /* sampled */
    double core_sp_gflops, core_dp_gflops; /* the peak of one core, the mean of those in use; or NaN */
} Flops;

/* MODEL has its totals. PEAK_GFLOPS is as in ModelOptions. */
Flops *flops_new(const RunModel *model, double peak_gflops);
void flops_free(Flops *flops);

/* FUNCTION may be NONE. */
static inline bool flops_are_known(const Flops *flops, Id function)
{
    return function != NONE && flops->functions[function].known;
}

/* Whether the run's totals may lack some arithmetic. If not, they are exact. */
static inline bool flops_are_lower_bound(const Flops *flops)
{
    return flops->is_short || flops->gaps->len > 0;
}

/* The share of user time in code that was counted, or has no arithmetic. NaN if some was not, and no sample
 * says how much. */
double flops_known_pct(const Flops *flops);

/* The functions with time that was not counted, by that time. The caller frees it. */
Tally *flops_rank_uncounted(const RunModel *model);

typedef struct {
    double gflops;
    double peak_pct; /* each precision counts against its own peak */
} Speed;

Speed flops_speed(const Flops *flops, const Operations *operations, double seconds, int cores);

/* Over the run's elapsed time and all its cores. */
Speed flops_of_run(const RunModel *model, const Operations *operations);

typedef enum { PRECISION_SINGLE, PRECISION_DOUBLE, PRECISION_BOTH, PRECISION_COUNT } Precision;

/* The run's arithmetic in one precision. What is unknown is NONE or NaN. */
typedef struct {
    const char *name; /* "SP + DP" */
    int64_t flops;
    double total_gflops, scalar_gflops, vector_gflops, vector_pct;
    double peak_gflops, peak_pct; /* of the cores in use */
} PrecisionFlops;

PrecisionFlops flops_of_precision(const RunModel *model, Precision precision);

/* A sum with an unknown part is unknown. */
void operations_add(Operations *sum, const Operations *part);

int64_t operations_flops(const Operations *operations);
double operations_vector_pct(const Operations *operations);
double operations_trips(const Operations *operations);

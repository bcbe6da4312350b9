/* What a loop asks of memory: its accesses, held against what a line costs on the machine that ran it. */
#pragma once

#include "model/causes/bottlenecks.h"

/* The rows of the run that are of one loop. */
typedef struct {
    GPtrArray *captures, *accesses, *footprints;
} LoopRows;

/* Cycles are for an iteration, and NaN if the machine was not measured. */
typedef struct {
    double cycles;      /* that its lines beyond L1 are expected to take */
    double sure_cycles; /* the part of that for lines that no cache can have kept since their last use */
    double most_cycles; /* that they could take, with no prefetching and on a busy machine */
    const AccessModel *sharer; /* that meets other threads' stores; or NULL */
} Traffic;

/* Fills in what BOTTLENECK has of its accesses. TRIPS are the iterations of an entry, and USER_CYCLES those
 * that an iteration took outside the kernel; either may be NaN. ROWS has a capture. */
Traffic accesses_judge(const Run *run, const LoopRows *rows, double trips, double ghz, double user_cycles,
                       Bottleneck *bottleneck);

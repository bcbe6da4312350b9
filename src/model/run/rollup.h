/* The tree of a run's nodes, processes and threads, with the threads' times rolled up. */
#pragma once

#include "model/run/waiting.h"

typedef enum { LEVEL_RUN, LEVEL_NODE, LEVEL_PROCESS, LEVEL_THREAD } Level;

typedef struct {
    Level level;
    Id thread; /* the first one beneath it; NONE in an empty run */
    int64_t busiest_ns, cpu_ns, off_cpu_ns;
    int64_t peak_rss_kb;  /* NONE for a thread */
    int64_t *category_ns; /* by category */
    WaitTimes waits;
} Rollup;

/* An array of Rollup, in depth-first order. */
GArray *rollup_new(const RunModel *model);

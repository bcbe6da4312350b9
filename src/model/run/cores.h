/* The processors that a run's samples were taken on. */
#pragma once

#include "model/run/run_model.h"

typedef struct {
    int cpus;  /* logical */
    int cores; /* physical; where the topology is unknown, each logical CPU counts as one */
} CoreCount;

/* By host, without the launchers' samples. The caller frees it. */
CoreCount *cores_count_sampled(const RunModel *model);

/* The most CPU time that the program had on any one logical CPU. */
int64_t cores_busiest_ns(const RunModel *model);

static inline Id host_of_thread(const Run *run, Id thread)
{
    return run_process(run, run_thread(run, thread)->process)->host;
}

/* Times one piece of work on several cores at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "machine/burst.h"
#include "machine/sweep.h"

/* Either a burst, or a sweep over the first BYTES of each thread's memory. */
typedef struct {
    Burst burst;
    Sweep sweep;
    size_t bytes;

    double rate;    /* the result: billions of FLOPs or bytes a second, of all threads together */
    bool disturbed; /* the threads were seldom on their cores at the same time */
} Trial;

/* Runs the TRIALS, an array of Trial, with a thread on each of COUNT logical CPUS. */
bool team_run(const int *cpus, int count, GArray *trials, GError **error);

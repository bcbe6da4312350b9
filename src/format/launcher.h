/* What a launcher such as mpirun or srun tells a process through its environment. Async-signal-safe. */
#pragma once

#include "format/trace.h"

/* Fills in the rank, its variable and the job's size. */
void launcher_find_rank(char *const *environment, TraceImage *image);

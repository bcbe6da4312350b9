/* What a launcher such as mpirun or srun tells a process through its environment. Async-signal-safe. */
#pragma once

#include "format/trace.h"

/* The names of the variables of one launcher. SIZE is NULL if it has none. */
typedef struct {
    const char *rank, *size, *job;
} LauncherVariables;

/* Slurm's, which every launcher inside an allocation inherits. */
extern const LauncherVariables LAUNCHER_SLURM;

/* The innermost launcher but Slurm that has given a rank, or NULL. */
const LauncherVariables *launcher_find_inner(char *const *environment);

/* Fills in the rank, its variable and the job's size. */
void launcher_find_rank(char *const *environment, TraceImage *image);

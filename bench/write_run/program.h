/* The code of an imagined flow solver: its modules, functions, loops, source and calling contexts. */
#pragma once

#include "profile/run.h"

enum { KERNELS = 125, LOOPS_PER_KERNEL = 4 };

typedef enum { SPOT_WORK, SPOT_SERIAL, SPOT_BARRIER, SPOT_MPI } SpotKind;

/* A place at which samples fall. */
typedef struct {
    SpotKind kind;
    double weight;             /* among the spots of its kind */
    Id main_stack, team_stack; /* in a rank's first thread, and in the others, where it may be NONE */
} Spot;

/* Adds the code to RUN, with SUFFIX after its names, paths and lines. Returns an array of Spot. */
GArray *program_add(Run *run, const char *suffix);

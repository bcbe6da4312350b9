/* The rules about how a run uses its cores and its runtimes, and what they share. */
#pragma once

#include "model/findings/finding.h"

/* Imbalance between ranks and between threads, and serial code. */
void find_imbalance(Findings *findings);

/* Time in MPI, OpenMP, malloc, page faults and I/O. */
void find_overheads(Findings *findings);

/* More threads than cores, and threads that share a core or migrate. */
void find_misplacement(Findings *findings);

/* Where in the program's own code a stack is. */
typedef struct {
    Id frame;   /* the innermost stack that ends in it; or NONE */
    Id entered; /* the frame that this one called; NONE if the stack ends there */
} Blame;

/* By stack. The caller frees them. */
Blame *blame_stacks(const RunModel *model);

/* The id with the largest sum, or NONE. Sorts TALLY. */
static inline Id blame_largest(Tally *tally)
{
    tally_sort(tally);
    return tally->ids->len ? tally_id(tally, 0) : NONE;
}

/* Half the 95% interval of a time of NS, if samples arrive at random. */
double blame_noise_s(const RunModel *model, int64_t ns);

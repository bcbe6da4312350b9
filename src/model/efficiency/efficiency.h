/* How well a run uses its threads: the efficiencies of the POP Centre of Excellence, and two speedups. */
#pragma once

#include "model/run/run_model.h"
#include "tables/table.h"

/* Fractions. Parallel is the product of the others. All are NaN for a level that the run does not have. */
typedef struct {
    double parallel, load_balance, communication;
} Factors;

typedef struct {
    Factors all, mpi, omp;                    /* the first is the product of those others that exist */
    double perfect_runtimes, perfect_balance; /* speedups */
} Efficiency;

Efficiency efficiency_of_run(const RunModel *model);

/* Appends the rows of the table `efficiency`, and those that it leaves out, to the table `summary`. */
void efficiency_summarize(Table *summary, const RunModel *model);

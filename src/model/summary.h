/* The figures that describe an experiment as a whole. */
#pragma once

#include "model/builds/build_model.h"
#include "model/run/run_model.h"

/* Its texts are static. */
typedef struct {
    const char *key;  /* never renamed */
    double value;     /* NaN if it was not measured; 1 for yes and 0 for no */
    const char *unit; /* NULL for a count */
    const char *meaning;
} SummaryFigure;

/* Arrays of SummaryFigure, which the caller frees. */
GArray *summary_of_run(const RunModel *model);
GArray *summary_of_build(const BuildModel *model);

static inline void summary_add(GArray *summary, const char *key, double value, const char *unit,
                               const char *meaning)
{
    g_array_append_vals(summary, &(SummaryFigure){key, value, unit, meaning}, 1);
}

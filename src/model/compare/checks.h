/* What makes a comparison doubtful. A run that ended early, or lost its samples, is fast for the wrong
 * reason: its side gets no verdict, and passes no gate. */
#pragma once

#include "model/compare/comparison.h"

/* These fill comparison->warnings. Each member has one of the MODELS, and is called by one of the LABELS. */
void comparison_check_runs(Comparison *comparison, const RunModel *const *models, const char *const *labels);
void comparison_check_builds(Comparison *comparison, const BuildModel *const *models,
                             const char *const *labels);

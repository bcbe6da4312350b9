/* What makes a comparison doubtful. A run that ended early, or lost its samples, is fast for the wrong
 * reason: its side gets no verdict, and passes no gate. */
#pragma once

#include "model/compare/comparison.h"

/* These fill comparison->doubts. Each member has one of the VIEWS, and is called by one of the LABELS. */
void doubts_of_runs(Comparison *comparison, const RunModel *const *views, const char *const *labels);
void doubts_of_builds(Comparison *comparison, const BuildModel *const *views, const char *const *labels);

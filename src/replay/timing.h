/* The cycles of a window, from native runs of it. The guest's starting point must be the window's start. */
#pragma once

#include "replay/dependences.h"

/* Call it first, while the branch predictor knows nothing of the window. NAN if it cannot be measured. */
Estimate timing_branches(const Trace *trace, Window window);

/* Fills in the core's cycles, their variants, the clock rate and the subnormals. */
bool timing_core(const Trace *trace, Window window, const Dependences *dependences, Measurement *measurement);

/* Unwind rules for functions that have no unwind data, proven from their instructions. */
#pragma once

#include "count/entrances.h"
#include "format/plan.h"

/* The rules of a function whose entry is known to be one: a sorted array of PlanRule, which ends with one
 * that is not known. NULL if nothing can be proven. */
GArray *synthesize_cfi(const FlowGraph *graph, const Entrances *entrances);

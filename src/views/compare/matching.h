/* Recognises the same code in runs of different builds of a program. The caller frees each text. */
#pragma once

#include "views/compare/comparison.h"
#include "views/coverage.h"

/* A library's name without its version; "" for an executable, whatever it is called. */
char *module_match_name(const Module *module);

/* Without what a compiler adds to its clones, and without the line of an OpenMP region. */
char *function_match_name(const Function *function);

/* The FLOPs of OPERATIONS, which are of REGION; NaN if they were not counted. */
double region_known_flops(const RunView *view, const Region *region, const Operations *operations);

/* Fills SUBJECT_LOOPS from the view of each member. */
void match_loops(Comparison *comparison, const RunView *const *views);

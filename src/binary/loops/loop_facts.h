/* What one iteration of each of a function's loops does. Both results are by the forest's indices, and the
 * caller frees them. */
#pragma once

#include "binary/loops/forest.h"
#include "binary/work.h"

/* The work of each loop's own blocks, each once; without nested loops. */
Work *loops_work(const FlowGraph *graph, const LoopForest *forest);

/* The number of ways from each loop's header back to it, a nested loop being one step; at most INT32_MAX.
 * Where an irreducible loop has cycles that avoid its header, they are cut and the number is a lower bound.
 */
int64_t *loops_paths(const FlowGraph *graph, const LoopForest *forest);

/* What one iteration of each of a function's loops does. All results are by the forest's indices, and the
 * caller frees them. */
#pragma once

#include "binary/loops/forest.h"
#include "binary/work.h"

/* The work of each loop's own blocks, each once; without nested loops. */
Work *loops_work(const FlowGraph *graph, const LoopForest *forest);

/* How values pass through a loop's own instructions. */
typedef struct {
    int arithmetic;      /* instructions that have FLOPs */
    int fused;           /* the multiply-adds among them */
    int conversions;     /* between integers and floating point, or between precisions */
    int spills, reloads; /* writes and reads of fixed slots of the stack */
    int additions;  /* to registers that nothing else in the loop writes: sums that outlive an iteration */
    int chain;      /* the most of those that go to one register, so that each waits for the last */
    int indirect;   /* accesses through an index that the loop has loaded, as in x[column[k]] */
    bool pauses;    /* it has the hint that a loop spins */
    bool is_legacy; /* it writes vector registers, and only in an encoding that a wider one has replaced */
} LoopDataFlow;

/* This decodes every operand, which takes several times as long as the rest. */
LoopDataFlow *loops_data_flow(const FlowGraph *graph, const LoopForest *forest);

/* The number of ways from each loop's header back to it, a nested loop being one step; at most INT32_MAX.
 * Where an irreducible loop has cycles that avoid its header, they are cut and the number is a lower bound.
 */
int64_t *loops_paths(const FlowGraph *graph, const LoopForest *forest);

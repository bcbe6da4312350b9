/* The loops of one function, found in its control-flow graph. */
#pragma once

#include "binary/flow/flow.h"

enum { NO_LOOP = -1 };

typedef struct {
    int parent;       /* a smaller index, or NO_LOOP */
    int header;       /* one of its own blocks: in no nested loop */
    bool irreducible; /* it has several entries. The header is the first that is its own, or else another
                         block */
} ForestLoop;

typedef struct {
    ForestLoop *loops; /* depth first; siblings by the address of their header */
    int loop_count;
    int *block_loops; /* by block: the innermost loop that holds it, or NO_LOOP */
} LoopForest;

/* A graph without loops gives an empty forest. */
LoopForest *loop_forest_new(const FlowGraph *graph);
void loop_forest_free(LoopForest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoopForest, loop_forest_free)

/* Whether BLOCK is in LOOP, or in a loop nested in it. */
bool loop_forest_holds(const LoopForest *forest, int loop, int block);

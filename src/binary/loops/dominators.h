/* Which blocks every way to a block passes through. Internal to this layer.
 *
 * The graph is cut into parts, each with a root: first all that the entry reaches, then what is left of the
 * reach of each landing pad, of each block without predecessors, and of each other block. An edge into an
 * earlier part is left out, so that a handler which resumes in the middle of a loop does not give that loop a
 * second entry. */
#pragma once

#include "binary/flow/flow.h"

typedef struct {
    int dominator; /* the nearest other block that dominates it; of a root, the root itself */
    int depth;     /* the number of other blocks that dominate it */
    int shortcut;  /* a farther dominator, for dominator_at_depth */
    int predecessor_count;
    int *predecessors; /* in its own part */
} Dominated;

typedef struct {
    Dominated *blocks;
    int *postorder; /* of a depth-first search: a block comes before its dominators */
    int *edges;     /* holds the lists of predecessors */
} Dominators;

Dominators *dominators_new(const FlowGraph *graph);
void dominators_free(Dominators *dominators);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dominators, dominators_free)

/* The block at DEPTH that dominates BLOCK; BLOCK itself if it is no deeper. Takes logarithmic time. */
int dominator_at_depth(const Dominators *dominators, int block, int depth);

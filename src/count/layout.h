/* Which segments a function's copy holds, how often, and in what order. Internal to this layer.
 *
 * An increment in memory takes several cycles, and the next one of the same counter waits for it. So a short
 * innermost loop is laid out several times in a row, and one increment serves all those iterations. */
#pragma once

#include "count/segments.h"

/* One copy of a segment. */
typedef struct {
    int segment;
    int next, taken; /* replicas, NOWHERE or ELSEWHERE */
    int rounds;      /* how many replicas its segment has */
    bool starts_loop;
} Replica;

typedef struct {
    Replica *replicas; /* in the order of the original, as far as unrolling allows */
    int count;
    int *first; /* by segment: the replica at which it is entered; NOWHERE if no patch leads to it */
} Layout;

Layout *layout_new(const Segments *segments);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* By segment, whether it runs in the original. A patched one does not. The caller frees the array. */
bool *layout_originals(const Segments *segments);

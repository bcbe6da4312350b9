/* All the ways in which control flows through a function and its copy. Internal to this layer.
 *
 * As much flows out of each vertex as into it. Calls, returns and indirect jumps lead to one vertex that
 * stands for the outside, and the ways in come from there. So nothing assumes that a call returns once, and
 * exceptions, longjmp, fork and exit disturb no count. */
#pragma once

#include <float.h>

#include "count/layout.h"

enum { NO_ARC = -1 };

#define UNCOUNTABLE DBL_MAX

typedef struct {
    int from, to;        /* vertices */
    double cost;         /* an estimate, of a counter here; or UNCOUNTABLE */
    const Segment *runs; /* NULL if it leads from one segment to another */
    int loop;            /* in which it ends */
    int entered;         /* how many loops it enters, from that one outwards */
    bool crosses;        /* between the original and the copy, by a jump that the program does not have */
} Arc;

/* Those of one replica. */
typedef struct {
    int body, next, taken;
} ReplicaArcs;

typedef struct {
    const Segments *segments;
    int vertex_count;
    GArray *arcs;
    ReplicaArcs *replica_arcs;
    int *patch_arcs;       /* by segment */
    bool *entries_unclear; /* by loop: indirect jumps from both inside and outside lead to the same place */
} Network;

/* SEGMENTS must outlive the result. */
Network *network_new(const Segments *segments, const Layout *layout);
void network_free(Network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Network, network_free)

static inline const Arc *network_arc(const Network *network, int index)
{
    return &g_array_index(network->arcs, Arc, index);
}

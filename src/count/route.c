/* A route is made in steps: segments.c cuts the function up, layout.c orders and unrolls the copy, network.c
 * finds how control flows, and conservation.c where to count it. This file turns the result into pieces: one
 * for each replica, and an empty one for each other arc that has a counter. */
#include "count/route.h"

#include "count/conservation.h"

typedef struct {
    const Segments *segments;
    const Layout *layout;
    const Network *network;
    const int *counters; /* by arc */
    int *positions;      /* by replica: the index of its piece */
    GArray *pieces;
} Assembly;

static bool is_counted(const Assembly *assembly, int arc)
{
    return arc != NO_ARC && assembly->counters[arc] != NO_COUNTER;
}

/* The arc whose empty piece comes right after a replica's, so that it is fallen into; or NO_ARC. */
static int inline_arc(const Assembly *assembly, int index)
{
    const Replica *replica = &assembly->layout->replicas[index];
    const ReplicaArcs *arcs = &assembly->network->replica_arcs[index];
    int arc = replica->taken == index + 1 && replica->next != index + 1 ? arcs->taken : arcs->next;

    return is_counted(assembly, arc) ? arc : NO_ARC;
}

/* The piece to go to for ARC, which leads to the replica TO at ADDRESS. If the arc needs a piece of its own,
 * that is put at POSITION, or at the end if that is NO_PIECE. */
static int lead(Assembly *assembly, int arc, int to, uint64_t address, int position)
{
    int target = to < 0 ? NO_PIECE : assembly->positions[to];

    if (!is_counted(assembly, arc))
        return target;
    if (position == NO_PIECE) {
        position = (int)assembly->pieces->len;
        g_array_set_size(assembly->pieces, assembly->pieces->len + 1);
    }
    g_array_index(assembly->pieces, Piece, position) =
        (Piece){address, address, .next = target, .taken = NO_PIECE, .counter = assembly->counters[arc]};
    return position;
}

static void place_replica(Assembly *assembly, int index)
{
    const Replica *replica = &assembly->layout->replicas[index];
    const Segment *segment = &assembly->segments->at[replica->segment];
    const ReplicaArcs *arcs = &assembly->network->replica_arcs[index];
    int position = assembly->positions[index], inlined = inline_arc(assembly, index);
    Piece piece = {segment->address,
                   segment->end,
                   segment->bytes,
                   .counter = assembly->counters[arcs->body],
                   .starts_loop = replica->starts_loop,
                   .tested_bit = segment->tested_bit};

    piece.next = lead(assembly, arcs->next, replica->next, segment->end,
                      arcs->next == inlined ? position + 1 : NO_PIECE);
    piece.taken =
        lead(assembly, arcs->taken, replica->taken, segment->tested_bit ? segment->address : segment->target,
             arcs->taken == inlined ? position + 1 : NO_PIECE);
    g_array_index(assembly->pieces, Piece, position) = piece;
}

static void place_replicas(Assembly *assembly)
{
    int count = 0;

    for (int i = 0; i < assembly->layout->count; i++) {
        assembly->positions[i] = count;
        count += inline_arc(assembly, i) == NO_ARC ? 1 : 2;
    }
    g_array_set_size(assembly->pieces, (unsigned)count);
    for (int i = 0; i < assembly->layout->count; i++)
        place_replica(assembly, i);
}

static GArray *place_entries(Assembly *assembly, const GArray *patches)
{
    GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(int), patches->len);

    for (unsigned i = 0; i < patches->len; i++) {
        int segment = segments_from(assembly->segments, g_array_index(patches, uint64_t, i));
        int piece = lead(assembly, assembly->network->patch_arcs[segment], assembly->layout->first[segment],
                         assembly->segments->at[segment].address, NO_PIECE);

        g_array_append_val(entries, piece);
    }
    return entries;
}

Route *route_new(const FlowGraph *graph, const Patching *patching)
{
    Route *route = g_new(Route, 1);
    g_autoptr(Segments) segments = segments_new(graph, patching);
    g_autoptr(Layout) layout = layout_new(segments);
    g_autoptr(Network) network = network_new(segments, layout);
    g_autoptr(Conservation) conservation = conservation_new(network);
    g_autofree int *positions = g_new(int, layout->count);
    Assembly assembly = {segments,  layout,
                         network,   conservation->counters,
                         positions, g_array_new(FALSE, FALSE, sizeof(Piece))};

    place_replicas(&assembly);
    route->entries = place_entries(&assembly, patching->patches);
    route->pieces = assembly.pieces;
    route->counter_count = conservation->counter_count;
    route->account = g_bytes_ref(conservation->account);
    return route;
}

void route_free(Route *route)
{
    if (!route)
        return;
    g_array_unref(route->pieces);
    g_array_unref(route->entries);
    g_bytes_unref(route->account);
    g_free(route);
}

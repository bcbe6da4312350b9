/* Each segment of the original, and each replica, is an arc between two vertices of its own. Where the
 * original is patched, its first vertex leads to the copy instead. */
#include "count/network.h"

#include "binary/loops/dominators.h"

/* ---- Guesses at frequencies ----
 *
 * They choose where a copy counts, and so what that costs; no count depends on them. One call's flow is
 * passed forwards through the graph. A branch divides it, a loop multiplies it, and each way out of a loop
 * may get all that went in. */

static const double TRIPS = 16;          /* of a loop, for each entry */
static const double UNREACHED = 0.01;    /* the flow into a landing pad */
static const double GUARD_PASSED = 0.75; /* by the test whether a loop runs at all */
static const double MOST_FLOW = 1e100;

typedef struct {
    const LoopForest *forest;
    double *arrived; /* by block */
    double *entered; /* by loop */
} Flow;

static bool leaves_loop(const Segments *segments, const Segment *from, int to)
{
    return from->loop != NO_LOOP &&
           (to < 0 || !loop_forest_holds(segments->forest, from->loop, segments->at[to].block));
}

/* Whether the way from FROM to TO enters a loop, at once or after a segment that prepares for it. */
static bool leads_into_loop(const Segments *segments, const Segment *from, int to)
{
    if (to >= 0 && segments->at[to].loop == from->loop && segments->at[to].taken == NOWHERE)
        to = segments->at[to].next;
    return to >= 0 && segments_loops_entered(segments->forest, from->block, segments->at[to].block) > 0;
}

/* How likely FROM is to go on to TO, which is one of its ways. */
static double estimate_likelihood(const Segments *segments, const Segment *from, int to)
{
    if (from->next == NOWHERE || from->taken == NOWHERE)
        return 1;

    const int other = to == from->next ? from->taken : from->next;
    const bool leaves = leaves_loop(segments, from, to), enters = leads_into_loop(segments, from, to);

    if (leaves != leaves_loop(segments, from, other))
        return leaves ? 1 / TRIPS : 1;
    if (enters != leads_into_loop(segments, from, other))
        return enters ? GUARD_PASSED : 1 - GUARD_PASSED;
    return to == from->taken ? from->taken_odds : 1 - from->taken_odds;
}

/* FROM and TO are blocks; FROM may be NO_BLOCK. */
static void pass(Flow *flow, int from, int to, double amount)
{
    const LoopForest *forest = flow->forest;

    for (int loop = from == NO_BLOCK ? NO_LOOP : forest->block_loops[from];
         loop != NO_LOOP && !loop_forest_holds(forest, loop, to); loop = forest->loops[loop].parent)
        amount = flow->entered[loop];

    const int depth = segments_loops_entered(forest, from, to);

    for (int i = 0; i < depth; i++)
        amount = MIN(amount * TRIPS, MOST_FLOW);
    flow->arrived[to] += amount;
    for (int i = 0, loop = forest->block_loops[to]; i < depth; i++, loop = forest->loops[loop].parent)
        flow->entered[loop] += amount /= TRIPS;
}

static void pass_on(Flow *flow, const Segments *segments, int index, double amount)
{
    const Block *block = &segments->graph->blocks[index];
    const int after = segments_from(segments, block->end);
    const Segment *last = &segments->at[(after < 0 ? segments->count : after) - 1];

    for (int i = 0; i < block->successor_count; i++) {
        const int to = block->successors[i];
        const double share =
            block->ending == BLOCK_BRANCHES
                ? estimate_likelihood(segments, last,
                                      segments_from(segments, segments->graph->blocks[to].address))
                : 1.0 / block->successor_count;

        pass(flow, index, to, amount * share);
    }
}

/* By block, how often it runs for each call of the function. The caller frees the array. */
static double *estimate_frequencies(const Segments *segments)
{
    const FlowGraph *graph = segments->graph;
    const LoopForest *forest = segments->forest;
    g_autoptr(Dominators) dominators = dominators_new(graph);
    g_autofree double *arrived = g_new0(double, graph->block_count);
    g_autofree double *entered = g_new0(double, forest->loop_count);
    double *frequencies = g_new(double, graph->block_count);
    Flow flow = {forest, arrived, entered};

    pass(&flow, NO_BLOCK, graph->entry, 1);
    for (int i = graph->block_count - 1; i >= 0; i--) {
        const int block = dominators->postorder[i], loop = forest->block_loops[block];

        if (arrived[block] == 0)
            pass(&flow, NO_BLOCK, block, UNREACHED);
        frequencies[block] = MIN(arrived[block], loop == NO_LOOP ? 1 : entered[loop] * TRIPS);
        pass_on(&flow, segments, block, frequencies[block]);
    }
    return frequencies;
}

/* ---- Arcs ---- */

enum { OUTSIDE = 0 };

/* A counter between two replicas costs more than one within: it has no choice of a place where the flags are
 * dead, and it may need a jump of its own. */
static const double FALL_PRICE = 1.25, DETOUR_PRICE = 2.5;

/* Ahead of a lone branch the flags are certainly live, and counting takes several instructions. */
static const double LIVE_FLAGS_PRICE = 5;

typedef struct {
    Network *network;
    const Segments *segments;
    const Layout *layout;
    double *frequencies; /* by block */
} Builder;

/* The fewest and the most loops that the known ways to a block enter; MOST is -1 if none is known. */
typedef struct {
    int fewest, most;
} Arrival;

static int original_vertex(int segment)
{
    return segment < 0 ? OUTSIDE : 1 + 2 * segment;
}

static int replica_vertex(const Builder *builder, int replica)
{
    return replica < 0 ? OUTSIDE : original_vertex(builder->segments->count + replica);
}

static int add_arc(Builder *builder, Arc arc)
{
    g_array_append_val(builder->network->arcs, arc);
    return (int)builder->network->arcs->len - 1;
}

static double price_ahead_of(const Segments *segments, int segment)
{
    return segment >= 0 && segment_is_lone_branch(&segments->at[segment]) ? LIVE_FLAGS_PRICE : 1;
}

static double frequency_of(const Builder *builder, const Replica *replica)
{
    return builder->frequencies[builder->segments->at[replica->segment].block] / replica->rounds;
}

/* The arc from the end of FROM to the segment TO, without its vertices. */
static Arc way_between(const Segments *segments, const Segment *from, int to)
{
    if (to < 0)
        return (Arc){.cost = UNCOUNTABLE, .loop = from->loop};
    return (Arc){.cost = UNCOUNTABLE,
                 .loop = segments->at[to].loop,
                 .entered = segments_loops_entered(segments->forest, from->block, segments->at[to].block)};
}

static void add_original(Builder *builder, int index)
{
    const Segment *segment = &builder->segments->at[index];
    const int ways[] = {segment_departs(segment) ? ELSEWHERE : segment->next, segment->taken};
    int start = original_vertex(index);

    add_arc(builder, (Arc){start, start + 1, UNCOUNTABLE, segment, segment->loop});
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (ways[i] != NOWHERE) {
            Arc arc = way_between(builder->segments, segment, ways[i]);

            arc.from = start + 1;
            arc.to = original_vertex(ways[i]);
            add_arc(builder, arc);
        }
    }
}

static int add_replica_way(Builder *builder, int from, int to, int to_segment)
{
    if (to == NOWHERE)
        return NO_ARC;

    const Replica *replica = &builder->layout->replicas[from];
    const Segment *segment = &builder->segments->at[replica->segment];
    Arc arc = way_between(builder->segments, segment, to_segment);

    arc.from = replica_vertex(builder, from) + 1;
    arc.to = replica_vertex(builder, to);
    arc.cost = frequency_of(builder, replica) * estimate_likelihood(builder->segments, segment, to_segment) *
               (to == from + 1 ? FALL_PRICE : DETOUR_PRICE) * price_ahead_of(builder->segments, to_segment);
    return add_arc(builder, arc);
}

static ReplicaArcs add_replica(Builder *builder, int index)
{
    const Replica *replica = &builder->layout->replicas[index];
    const Segment *segment = &builder->segments->at[replica->segment];
    double cost = frequency_of(builder, replica) * price_ahead_of(builder->segments, replica->segment);
    int start = replica_vertex(builder, index);
    ReplicaArcs arcs;

    arcs.body = add_arc(builder, (Arc){start, start + 1, cost, segment, segment->loop});
    arcs.next = add_replica_way(builder, index, replica->next, segment->next);
    arcs.taken = add_replica_way(builder, index, replica->taken, segment->taken);
    if (segment_departs(segment))
        add_arc(builder, (Arc){start + 1, OUTSIDE, UNCOUNTABLE, .loop = segment->loop,
                               .crosses = segment->work.calls > 0});
    return arcs;
}

static int add_patch(Builder *builder, int index)
{
    const Segment *segment = &builder->segments->at[index];

    return add_arc(builder,
                   (Arc){original_vertex(index), replica_vertex(builder, builder->layout->first[index]),
                         builder->frequencies[segment->block] * DETOUR_PRICE, .loop = segment->loop,
                         .crosses = true});
}

/* ---- Ways in ----
 *
 * A return into a loop does not enter it, nor does a switch within it; a call to its header does. */

static void arrive(Arrival *arrival, int entered)
{
    arrival->fewest = MIN(arrival->fewest, entered);
    arrival->most = MAX(arrival->most, entered);
}

/* By block. */
static Arrival *find_arrivals(const FlowGraph *graph, const LoopForest *forest)
{
    Arrival *arrivals = g_new0(Arrival, graph->block_count);

    for (int i = 0; i < graph->block_count; i++)
        arrivals[i] = (Arrival){INT_MAX, -1};
    arrive(&arrivals[graph->entry], segments_loops_entered(forest, NO_BLOCK, graph->entry));
    for (int i = 0; i < graph->block_count; i++) {
        const Block *block = &graph->blocks[i];

        for (int j = 0; block->ending == BLOCK_SWITCHES && j < block->successor_count; j++)
            arrive(&arrivals[block->successors[j]], segments_loops_entered(forest, i, block->successors[j]));
    }
    return arrivals;
}

static void add_way_in(Builder *builder, const Arrival *arrivals, int index)
{
    const LoopForest *forest = builder->segments->forest;
    const Segment *segment = &builder->segments->at[index];
    bool starts_block = index == 0 || segment[-1].block != segment->block;
    Arrival arrival = starts_block ? arrivals[segment->block] : (Arrival){INT_MAX, -1};

    if (index > 0 && segment[-1].work.calls && segment[-1].end == segment->address)
        arrive(&arrival, segments_loops_entered(forest, segment[-1].block, segment->block));
    if (arrival.most < 0)
        arrive(&arrival, segments_loops_entered(forest, NO_BLOCK, segment->block));

    for (int i = 0, loop = segment->loop; i < arrival.most; i++, loop = forest->loops[loop].parent)
        builder->network->entries_unclear[loop] |= i >= arrival.fewest;
    add_arc(builder, (Arc){OUTSIDE, original_vertex(index), UNCOUNTABLE, .loop = segment->loop,
                           .entered = arrival.fewest});
}

static void add_ways_in(Builder *builder)
{
    const Segments *segments = builder->segments;
    const GArray *ways_in = segments->patching->ways_in;
    g_autofree Arrival *arrivals = find_arrivals(segments->graph, segments->forest);
    int previous = NOWHERE;

    for (unsigned i = 0; i < ways_in->len; i++) {
        int index = segments_from(segments, g_array_index(ways_in, uint64_t, i));

        if (index >= 0 && index != previous)
            add_way_in(builder, arrivals, index);
        previous = index;
    }
}

Network *network_new(const Segments *segments, const Layout *layout)
{
    Network *network = g_new(Network, 1);
    g_autofree double *frequencies = estimate_frequencies(segments);
    g_autofree bool *originals = layout_originals(segments);
    Builder builder = {network, segments, layout, frequencies};

    *network = (Network){
        .segments = segments,
        .vertex_count = replica_vertex(&builder, layout->count),
        .arcs = g_array_new(FALSE, FALSE, sizeof(Arc)),
        .replica_arcs = g_new(ReplicaArcs, layout->count),
        .patch_arcs = g_new(int, segments->count),
        .entries_unclear = g_new0(bool, segments->forest->loop_count),
    };
    add_ways_in(&builder);
    for (int i = 0; i < segments->count; i++) {
        network->patch_arcs[i] = segments->at[i].is_patched ? add_patch(&builder, i) : NO_ARC;
        if (originals[i])
            add_original(&builder, i);
    }
    for (int i = 0; i < layout->count; i++)
        network->replica_arcs[i] = add_replica(&builder, i);
    return network;
}

void network_free(Network *network)
{
    g_array_unref(network->arcs);
    g_free(network->replica_arcs);
    g_free(network->patch_arcs);
    g_free(network->entries_unclear);
    g_free(network);
}

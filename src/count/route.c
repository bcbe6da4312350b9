/* A route is made in steps: segments.c cuts the function up, layout.c orders and unrolls the copy, network.c
 * finds how control flows. This file chooses where to count it, and turns the result into pieces: one for
 * each replica, and an empty one for each other arc that has a counter. */
#include "count/route.h"

#include "base/array.h"
#include "count/network.h"

/* ---- Which arcs get a counter, and what each is worth ----
 *
 * The method is Knuth's, as Ball and Larus use it in "Optimally profiling and tracing programs" (1994).
 *
 * Each arc that is not in a spanning tree, a chord, closes one cycle with the tree, and any conserved flow is
 * a sum of those cycles, each as often as its chord ran. So only chords need counters, and the tree takes the
 * arcs that would cost most. One count of a chord is worth what is done on the way round its cycle, where an
 * arc that is passed backwards counts negatively.
 *
 * A chord whose cycle is worth nothing needs no counter. A chord that cannot have one makes unknown the
 * figures that its cycle changes. Those are never FLOPs: uncountable arcs go into the tree first, so such a
 * cycle has no others, and all arithmetic is in the copy. */

/* What an increment, and a jump between the original and the copy, add to FIGURE_BURDEN. */
enum { INCREMENT_BURDEN = 3, CROSSING_BURDEN = 4 };

/* So many instructions fit into the time of a division or a square root, and hide there. */
enum { DIVIDER_WEIGHT = 12 };

typedef struct {
    int set;   /* another vertex of its part, while the tree grows */
    int arcs;  /* how many of the tree's touch it */
    int up;    /* the arc towards the root. Until the tree has one: all that touch it, xor-ed together */
    int order; /* less than that of each vertex above it */
} Vertex;

typedef struct {
    const Network *network;
    Vertex *vertices;
    bool *is_chord;    /* by arc */
    unsigned *unknown; /* by row: a bit for each figure */

    /* The worth of one cycle. */
    Figures *worth;   /* by row */
    bool *is_touched; /* by row */
    int *touched, touched_count;
} Solver;

/* ---- The tree ---- */

static int costlier_first(gconstpointer a, gconstpointer b, gpointer network)
{
    double first = network_arc(network, *(const int *)a)->cost,
           second = network_arc(network, *(const int *)b)->cost;

    return (first < second) - (first > second);
}

static int find_set(Vertex *vertices, int vertex)
{
    while (vertices[vertex].set != vertex)
        vertex = vertices[vertex].set = vertices[vertices[vertex].set].set;
    return vertex;
}

static int other_end(const Arc *arc, int vertex)
{
    return arc->from == vertex ? arc->to : arc->from;
}

/* Kruskal's algorithm. */
static void grow_tree(Solver *solver)
{
    const Network *network = solver->network;
    Vertex *vertices = solver->vertices;
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(int), network->arcs->len);

    for (int i = 0; i < network->vertex_count; i++)
        vertices[i] = (Vertex){.set = i, .order = INT_MAX};
    for (int i = 0; i < (int)network->arcs->len; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, costlier_first, (gpointer)network);

    ARRAY_FOR_EACH(const int, index, order) {
        const Arc *arc = network_arc(network, *index);
        int from = find_set(vertices, arc->from), to = find_set(vertices, arc->to);

        solver->is_chord[*index] = from == to;
        if (from != to) {
            vertices[to].set = from;
            vertices[arc->from].arcs++;
            vertices[arc->from].up ^= *index;
            vertices[arc->to].arcs++;
            vertices[arc->to].up ^= *index;
        }
    }
}

/* Plucks leaves until only a root is left. A leaf's one arc is the one that leads up. */
static void root_tree(Solver *solver)
{
    Vertex *vertices = solver->vertices;
    int plucked = 0;

    for (int i = 0; i < solver->network->vertex_count; i++) {
        for (int leaf = i; vertices[leaf].arcs == 1;) {
            int up = vertices[leaf].up;

            vertices[leaf].arcs = 0;
            vertices[leaf].order = plucked++;
            leaf = other_end(network_arc(solver->network, up), leaf);
            vertices[leaf].arcs--;
            vertices[leaf].up ^= up;
        }
    }
}

/* ---- Cycles ---- */

static int64_t *worth_in(Solver *solver, int loop)
{
    int row = loop + 1;

    if (!solver->is_touched[row]) {
        solver->is_touched[row] = true;
        solver->touched[solver->touched_count++] = row;
        solver->worth[row] = (Figures){0};
    }
    return solver->worth[row].of;
}

static void pass_arc(Solver *solver, const Arc *arc, int64_t sign)
{
    const LoopForest *forest = solver->network->segments->forest;

    for (int i = 0, loop = arc->loop; i < arc->entered; i++, loop = forest->loops[loop].parent)
        worth_in(solver, loop)[FIGURE_ENTRIES] += sign;
    if (arc->crosses)
        worth_in(solver, arc->loop)[FIGURE_BURDEN] += sign * CROSSING_BURDEN;
    if (!arc->runs)
        return;

    const Work *work = &arc->runs->work;
    int64_t *worth = worth_in(solver, arc->loop);

    worth[FIGURE_BYTES] += sign * (work->loaded_bytes + work->stored_bytes);
    worth[FIGURE_ITERATIONS] += sign * arc->runs->is_header;
    worth[FIGURE_SP] += sign * work->sp_flops;
    worth[FIGURE_DP] += sign * work->dp_flops;
    worth[FIGURE_SP_VECTOR] += sign * work->sp_vector_flops;
    worth[FIGURE_DP_VECTOR] += sign * work->dp_vector_flops;
    worth[FIGURE_INSTRUCTIONS] +=
        sign * (work->instructions + DIVIDER_WEIGHT * (work->divisions + work->square_roots));
}

/* Goes along CHORD and back through the tree, climbing from both ends until they meet. */
static void value_cycle(Solver *solver, const Arc *chord)
{
    const Vertex *vertices = solver->vertices;

    while (solver->touched_count > 0)
        solver->is_touched[solver->touched[--solver->touched_count]] = false;
    pass_arc(solver, chord, 1);
    for (int ahead = chord->to, behind = chord->from; ahead != behind;) {
        bool forwards = vertices[ahead].order < vertices[behind].order;
        int *climber = forwards ? &ahead : &behind;
        const Arc *arc = network_arc(solver->network, vertices[*climber].up);

        pass_arc(solver, arc, (arc->from == *climber) == forwards ? 1 : -1);
        *climber = other_end(arc, *climber);
    }
}

static void find_unknown(Solver *solver)
{
    const Network *network = solver->network;

    for (int i = 0; i < network->segments->forest->loop_count; i++)
        solver->unknown[i + 1] = (unsigned)network->entries_unclear[i] << FIGURE_ENTRIES;
    for (int i = 0; i < network->segments->count; i++)
        if (network->segments->at[i].work.repeats)
            solver->unknown[network->segments->at[i].loop + 1] |= 1u << FIGURE_BYTES;
    for (int i = 0; i < (int)network->arcs->len; i++) {
        if (!solver->is_chord[i] || network_arc(network, i)->cost != UNCOUNTABLE)
            continue;
        value_cycle(solver, network_arc(network, i));
        for (int j = 0; j < solver->touched_count; j++) {
            int row = solver->touched[j];

            solver->unknown[row] |= figures_present(&solver->worth[row]) & EXACT_FIGURES;
        }
    }
}

/* Appends to TERMS what a counter on CHORD is worth, unless it would tell nothing. */
static bool count_chord(Solver *solver, const Arc *chord, GByteArray *terms)
{
    unsigned told = 0;

    value_cycle(solver, chord);
    for (int i = 0; i < solver->touched_count; i++)
        told |= figures_present(&solver->worth[solver->touched[i]]) & ~solver->unknown[solver->touched[i]];
    if (!(told & EXACT_FIGURES))
        return false;

    worth_in(solver, chord->loop)[FIGURE_BURDEN] += INCREMENT_BURDEN;
    for (int i = 0; i < solver->touched_count; i++)
        formula_add_term(terms, solver->touched[i], &solver->worth[solver->touched[i]]);
    formula_put(terms, 0);
    return true;
}

static GBytes *write_formula(const Solver *solver, int counter_count, const GByteArray *terms)
{
    const Segments *segments = solver->network->segments;
    const LoopForest *forest = segments->forest;
    GByteArray *formula = g_byte_array_new();

    formula_put(formula, forest->loop_count + 1);
    formula_put(formula, counter_count);
    for (int loop = NO_LOOP; loop < forest->loop_count; loop++) {
        formula_put(formula, loop == NO_LOOP
                                 ? 0
                                 : (int64_t)segments->graph->blocks[forest->loops[loop].header].address);
        formula_put(formula, solver->unknown[loop + 1]);
    }
    g_byte_array_append(formula, terms->data, terms->len);
    return g_byte_array_free_to_bytes(formula);
}

/* Gives ROUTE its formula and its number of counters. Returns the counter of each arc, NO_COUNTER for most.
 */
static int *choose_counters(const Network *network, Route *route)
{
    int arc_count = (int)network->arcs->len, row_count = network->segments->forest->loop_count + 1;
    g_autofree Vertex *vertices = g_new0(Vertex, network->vertex_count);
    g_autofree bool *is_chord = g_new0(bool, arc_count), *is_touched = g_new0(bool, row_count);
    g_autofree unsigned *unknown = g_new0(unsigned, row_count);
    g_autofree Figures *worth = g_new(Figures, row_count);
    g_autofree int *touched = g_new(int, row_count);
    g_autoptr(GByteArray) terms = g_byte_array_new();
    Solver solver = {network, vertices, is_chord, unknown, worth, is_touched, touched};

    grow_tree(&solver);
    root_tree(&solver);
    find_unknown(&solver);

    int *counters = g_new(int, arc_count);
    for (int i = 0; i < arc_count; i++) {
        const Arc *arc = network_arc(network, i);
        bool counts = is_chord[i] && arc->cost != UNCOUNTABLE && count_chord(&solver, arc, terms);

        counters[i] = counts ? route->counter_count++ : NO_COUNTER;
    }
    route->formula = write_formula(&solver, route->counter_count, terms);
    return counters;
}

/* ---- Pieces ---- */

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
    Route *route = g_new0(Route, 1);
    g_autoptr(Segments) segments = segments_new(graph, patching);
    g_autoptr(Layout) layout = layout_new(segments);
    g_autoptr(Network) network = network_new(segments, layout);
    g_autofree int *counters = choose_counters(network, route);
    g_autofree int *positions = g_new(int, layout->count);
    Assembly assembly = {segments, layout,    network,
                         counters, positions, g_array_new(FALSE, FALSE, sizeof(Piece))};

    place_replicas(&assembly);
    route->entries = place_entries(&assembly, patching->patches);
    route->pieces = assembly.pieces;
    return route;
}

void route_free(Route *route)
{
    if (!route)
        return;
    g_array_unref(route->pieces);
    g_array_unref(route->entries);
    g_bytes_unref(route->formula);
    g_free(route);
}

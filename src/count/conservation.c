/* The method is Knuth's, as Ball and Larus use it in "Optimally profiling and tracing programs" (1994).
 *
 * Each arc that is not in a spanning tree, a chord, closes one cycle with the tree, and any conserved flow is
 * a sum of those cycles, each as often as its chord ran. So only chords need counters, and the tree takes the
 * arcs that would cost most. One count of a chord is worth what is done on the way round its cycle, where an
 * arc that is passed backwards counts negatively.
 *
 * A chord whose cycle is worth nothing needs no counter. A chord that cannot have one makes unknown the
 * figures that its cycle changes. Those are never FLOPs: uncountable arcs go into the tree first, so such a
 * cycle has no others, and all arithmetic is in the copy. */
#include "count/conservation.h"

#include "count/account.h"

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

    for (unsigned i = 0; i < order->len; i++) {
        int index = g_array_index(order, int, i);
        const Arc *arc = network_arc(network, index);
        int from = find_set(vertices, arc->from), to = find_set(vertices, arc->to);

        solver->is_chord[index] = from == to;
        if (from != to) {
            vertices[to].set = from;
            vertices[arc->from].arcs++;
            vertices[arc->from].up ^= index;
            vertices[arc->to].arcs++;
            vertices[arc->to].up ^= index;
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
        account_add_term(terms, solver->touched[i], &solver->worth[solver->touched[i]]);
    account_end_counter(terms);
    return true;
}

static GBytes *write_account(const Solver *solver, int counter_count, const GByteArray *terms)
{
    const Segments *segments = solver->network->segments;
    const LoopForest *forest = segments->forest;
    GByteArray *account = g_byte_array_new();

    account_begin(account, forest->loop_count + 1, counter_count);
    account_add_row(account, 0, solver->unknown[0]);
    for (int i = 0; i < forest->loop_count; i++)
        account_add_row(account, segments->graph->blocks[forest->loops[i].header].address,
                        solver->unknown[i + 1]);
    g_byte_array_append(account, terms->data, terms->len);
    return g_byte_array_free_to_bytes(account);
}

Conservation *conservation_new(const Network *network)
{
    Conservation *conservation = g_new0(Conservation, 1);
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

    conservation->counters = g_new(int, arc_count);
    for (int i = 0; i < arc_count; i++) {
        const Arc *arc = network_arc(network, i);
        bool counts = is_chord[i] && arc->cost != UNCOUNTABLE && count_chord(&solver, arc, terms);

        conservation->counters[i] = counts ? conservation->counter_count++ : NO_COUNTER;
    }
    conservation->account = write_account(&solver, conservation->counter_count, terms);
    return conservation;
}

void conservation_free(Conservation *conservation)
{
    g_free(conservation->counters);
    g_bytes_unref(conservation->account);
    g_free(conservation);
}

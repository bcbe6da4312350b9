#include "replay/dependences.h"

#include <string.h>

enum { MAX_EDGES = 10, EXAMINED_STEPS = 20000, GRANULE = 4, STORE_SLOTS = 1 << 14, NO_CHAIN = -1 };

enum { IN_VISIT = 1, FOR_ADDRESS = 2, AS_FACTOR = 4, THROUGH_MEMORY = 8 };

typedef struct {
    uint16_t producer, flags;
} Edge;

typedef struct {
    Edge edges[MAX_EDGES];
    int edge_count, executions;
    bool is_own, is_cut;
    bool moves; /* its address changes within a visit */
    int chain;  /* an operation that stands for its component, or NO_CHAIN */
    int order, low;
    bool is_open;    /* with those two, the state of the search for components */
    bool is_counter; /* of a chain: it only advances by a constant */
} Node;

static Node nodes[MAX_OPERATIONS];

/* ---- The graph ---- */

static bool share_visit(const Step *a, const Step *b)
{
    return a->level == 0 && b->level == 0 && a->visit == b->visit;
}

static void add_edge(const Step *consumer, const Step *producer, int flags)
{
    Node *node = &nodes[consumer->operation];
    const Edge edge = {producer->operation, flags | (share_visit(consumer, producer) ? IN_VISIT : 0)};

    for (int i = 0; i < node->edge_count; i++)
        if (node->edges[i].producer == edge.producer && node->edges[i].flags == edge.flags)
            return;
    if (node->edge_count < MAX_EDGES)
        node->edges[node->edge_count++] = edge;
}

static void add_register_edges(const Step *step, const Step *const *writers, uint64_t registers, int flags)
{
    for (; registers; registers &= registers - 1)
        if (writers[__builtin_ctzll(registers)])
            add_edge(step, writers[__builtin_ctzll(registers)], flags);
}

/* Fills in DISTANCES, by operation: the fewest iterations since the store that it loaded from. */
static void build_graph(const Trace *trace, Window window, uint16_t *distances)
{
    static uint16_t stores[STORE_SLOTS], latest[MAX_OPERATIONS]; /* steps, plus one */
    const Step *writers[64] = {NULL};

    for (int i = window.start; i < window.end && i < window.start + EXAMINED_STEPS; i++) {
        const Step *step = &trace->steps[i],
                   *before = &trace->steps[latest[step->operation] ? latest[step->operation] - 1 : i];
        const Operation *operation = trace_operation(trace, i);
        const uint64_t first = step->address / GRANULE,
                       last = (step->address + operation->size - 1) / GRANULE;
        Node *node = &nodes[step->operation];

        node->executions++;
        node->is_own |= step->place == IN_LOOP;
        node->moves |= operation->size && share_visit(before, step) && before->address != step->address;
        latest[step->operation] = i + 1;
        add_register_edges(step, writers, operation->reads & ~operation->factor_reads, 0);
        add_register_edges(step, writers, operation->factor_reads, AS_FACTOR);
        add_register_edges(step, writers, operation->address_reads, FOR_ADDRESS);
        for (uint64_t left = operation->writes; left; left &= left - 1)
            writers[__builtin_ctzll(left)] = step;

        for (uint64_t granule = first; operation->size && !operation->lanes && granule <= last; granule++) {
            uint16_t *slot = &stores[granule % STORE_SLOTS];
            const Step *store = operation->loads && *slot ? &trace->steps[*slot - 1] : NULL;

            if (store && store->address < step->address + operation->size &&
                step->address < store->address + trace->operations[store->operation].size) {
                const int distance = share_visit(store, step) ? step->iteration - store->iteration : 0;

                add_edge(step, store, THROUGH_MEMORY);
                if (distance && (!distances[step->operation] || distance < distances[step->operation]))
                    distances[step->operation] = distance;
            }
            if (operation->stores)
                *slot = i + 1;
        }
    }
}

#define EACH_EDGE(edge, node) \
    for (const Edge *edge = (node)->edges; edge < (node)->edges + (node)->edge_count; edge++)

static void mark_steering(int index, bool *steers)
{
    if (steers[index])
        return;
    steers[index] = true;
    EACH_EDGE(edge, &nodes[index])
        mark_steering(edge->producer, steers);
}

/* ---- Chains, by Tarjan's search ---- */

typedef struct {
    uint16_t open[MAX_OPERATIONS];
    int open_count, visited;
} Search;

static void search_from(Search *search, int index)
{
    Node *node = &nodes[index];
    const int base = search->open_count;
    bool feeds_itself = false;

    node->order = node->low = ++search->visited;
    node->is_open = true;
    search->open[search->open_count++] = index;
    EACH_EDGE(edge, node) {
        const Node *producer = &nodes[edge->producer];

        if (!(edge->flags & IN_VISIT) || node->is_cut)
            continue;
        if (!producer->order)
            search_from(search, edge->producer);
        if (producer->is_open && producer->low < node->low)
            node->low = producer->low;
        feeds_itself |= producer == node;
    }
    if (node->low != node->order)
        return;

    const int chain = feeds_itself || search->open_count > base + 1 ? index : NO_CHAIN;

    while (search->open_count > base) {
        Node *member = &nodes[search->open[--search->open_count]];

        member->is_open = false;
        member->chain = chain;
    }
}

static void find_chains(const Trace *trace)
{
    static Search search;

    for (int i = 0; i < trace->operation_count; i++)
        nodes[i].order = 0;
    for (int i = 0; i < trace->operation_count; i++)
        if (!nodes[i].order)
            search_from(&search, i);
}

/* ---- What they are ---- */

static bool is_invariant(const Node *node)
{
    EACH_EDGE(edge, node)
        if (edge->flags & IN_VISIT)
            return false;
    return true;
}

static bool is_counter(const Trace *trace, int chain)
{
    for (int i = 0; i < trace->operation_count; i++) {
        if (nodes[i].chain != chain)
            continue;
        if (trace->operations[i].kind > KIND_INTEGER_SUM || nodes[i].moves)
            return false;
        EACH_EDGE(edge, &nodes[i])
            if (edge->flags & IN_VISIT && nodes[edge->producer].chain != chain &&
                !is_invariant(&nodes[edge->producer]))
                return false;
    }
    return true;
}

static bool is_reduction(const Trace *trace, int chain)
{
    OperationKind kind = KIND_MOVE;

    for (int i = 0; i < trace->operation_count; i++) {
        const Operation *operation = &trace->operations[i];
        const bool is_member = nodes[i].chain == chain;

        if (is_member && operation->kind != KIND_MOVE) {
            if (operation->kind == KIND_OTHER || (kind != KIND_MOVE && kind != operation->kind))
                return false;
            kind = operation->kind;
        }
        EACH_EDGE(edge, &nodes[i]) {
            if (!(edge->flags & IN_VISIT) || nodes[edge->producer].chain != chain)
                continue;
            if (edge->flags & (AS_FACTOR | FOR_ADDRESS) || (edge->flags & THROUGH_MEMORY && nodes[i].moves))
                return false;
            /* The loop may keep storing the result in one place. */
            if (!is_member && (!operation->stores || nodes[i].moves))
                return false;
        }
    }
    return true;
}

/* Returns its length, in executed operations that take time. */
static int describe_chain(const Trace *trace, int chain, Dependences *dependences, Measurement *measurement,
                          uint64_t *address)
{
    uint32_t carries = is_reduction(trace, chain) ? CARRIES_REDUCTION : CARRIES_RECURRENCE;
    int length = 0;

    *address = 0;
    for (int i = 0; i < trace->operation_count; i++) {
        const Operation *operation = &trace->operations[i];

        if (nodes[i].chain != chain)
            continue;
        EACH_EDGE(edge, &nodes[i])
            dependences->chases[i] |= edge->flags == (IN_VISIT | FOR_ADDRESS) &&
                                      nodes[edge->producer].chain == chain && operation->loads;
        if (operation->kind != KIND_MOVE || operation->loads)
            length += nodes[i].executions * (operation->is_float || operation->loads ? 3 : 1);
        if (nodes[i].is_own && (!*address || operation->kind != KIND_MOVE))
            *address = operation->address - trace->nest->bias;
        carries |=
            (operation->is_float ? CARRIES_FLOATS : 0) | (dependences->steers[i] ? CARRIES_CONTROL : 0);
    }
    if (!*address) /* it belongs to a nested loop or to a callee */
        return 0;
    measurement->carries |= carries;
    return length;
}

static void cut_chains(const Trace *trace, Dependences *dependences)
{
    for (int i = 0; i < trace->operation_count; i++) {
        const Operation *operation = &trace->operations[i];

        if (nodes[i].chain == NO_CHAIN || nodes[i].is_counter || dependences->steers[i] ||
            operation->kind == KIND_MOVE || operation->stores)
            continue;
        dependences->is_cut[i] = nodes[i].is_cut = true;
        find_chains(trace);
    }
}

void dependences_find(const Trace *trace, Window window, Dependences *dependences, Measurement *measurement)
{
    static uint16_t distances[MAX_OPERATIONS];
    int longest = 0;

    build_graph(trace, window, distances);
    for (int i = 0; i < trace->operation_count; i++)
        EACH_EDGE(edge, &nodes[i])
            if (edge->flags & FOR_ADDRESS || trace->operations[i].flow != FLOW_ON)
                mark_steering(edge->producer, dependences->steers);

    find_chains(trace);
    for (int i = 0; i < trace->operation_count; i++) {
        uint64_t address;

        if (nodes[i].chain != i || (nodes[i].is_counter = is_counter(trace, i)))
            continue;

        const int length = describe_chain(trace, i, dependences, measurement, &address);

        if (length > longest)
            longest = length, measurement->chain_address = address;
    }
    for (int i = 0; i < trace->operation_count; i++) {
        Node *node = &nodes[i];

        node->is_counter = node->chain != NO_CHAIN && nodes[node->chain].is_counter;
        /* A counter or a constant that lives in memory is no obstacle. */
        if (!distances[i] || !(node->moves || (node->chain != NO_CHAIN && !node->is_counter)) ||
            trace->operations[i].is_implicit)
            continue;
        measurement->carries |= CARRIES_IN_MEMORY;
        if (!measurement->dependence_distance || distances[i] < measurement->dependence_distance)
            measurement->dependence_distance = distances[i];
    }
    cut_chains(trace, dependences);
}

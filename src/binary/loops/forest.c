/* Every cycle of the graph lies in a loop of one of two kinds.
 *
 * A back edge is one whose target dominates its source. Back edges with the same target make one natural
 * loop.
 *
 * Any other edge comes from its target's dominator, or from under a sibling of its target in the dominator
 * tree. Siblings that reach each other by such edges are a ring, and the ways between them are an irreducible
 * loop.
 *
 * Loops are collected from the inside out, by walking backwards from those edges. A collected loop is one
 * block to the walks that follow, so each edge is walked a fixed number of times. */
#include "binary/loops/forest.h"

#include "binary/loops/dominators.h"

enum { MOST_HANDLER_PASSES = 32 }; /* each follows all that runs one way, up or down the addresses */

typedef struct {
    int leader;      /* of its ring: the member that is last in postorder. Most blocks are a ring of one */
    int next_member; /* a list that starts at the leader */
    int merged; /* towards the block that stands for its outermost loop so far; itself if it is that block */
    int outermost; /* the loop that it stands for, or NO_LOOP */
} Node;

typedef struct {
    ForestLoop loop;
    bool dissolved; /* into its parent */
    int first_child, next_sibling;
    int index; /* in the forest */
} Draft;

typedef struct {
    const Dominators *dominators;
    int block_count;
    Node *nodes;
    int *block_loops; /* indices of drafts, until they are numbered */
    GArray *drafts;
    GArray *pending; /* of int: blocks that belong to the loop being collected */
} Finder;

static Draft *draft_at(const Finder *finder, int loop)
{
    return &g_array_index(finder->drafts, Draft, loop);
}

/* Where BLOCK's Nth incoming edge is from: under BLOCK itself, under a sibling, or else its dominator. */
static int origin_of_edge(const Finder *finder, int block, int n)
{
    const Dominated *target = &finder->dominators->blocks[block];

    return dominator_at_depth(finder->dominators, target->predecessors[n], target->depth);
}

/* Kosaraju's second pass. The search that found the dominators serves as the first. */
static void find_rings(Finder *finder)
{
    Node *nodes = finder->nodes;

    for (int i = finder->block_count - 1; i >= 0; i--) {
        int leader = finder->dominators->postorder[i], last = leader;

        if (nodes[leader].leader != NO_BLOCK)
            continue;
        nodes[leader].leader = leader;
        for (int member = leader; member != NO_BLOCK; member = nodes[member].next_member) {
            for (int j = 0; j < finder->dominators->blocks[member].predecessor_count; j++) {
                int origin = origin_of_edge(finder, member, j);

                if (nodes[origin].leader == NO_BLOCK) {
                    nodes[origin].leader = leader;
                    last = nodes[last].next_member = origin;
                }
            }
        }
    }
}

static int representative(Node *nodes, int block)
{
    while (nodes[block].merged != block)
        block = nodes[block].merged = nodes[nodes[block].merged].merged;
    return block;
}

/* Puts BLOCK, or the loop that it stands for, in the newest loop, for which STAND_IN stands. */
static void absorb(Finder *finder, int block, int stand_in)
{
    int loop = (int)finder->drafts->len - 1;
    Node *node = &finder->nodes[block];

    if (node->outermost == NO_LOOP)
        finder->block_loops[block] = loop;
    else
        draft_at(finder, node->outermost)->loop.parent = loop;
    node->merged = stand_in;
    node->outermost = loop;
}

static void open_loop(Finder *finder, int header, bool irreducible)
{
    Draft draft = {{NO_LOOP, header, irreducible}, .first_child = NO_LOOP, .next_sibling = NO_LOOP};

    g_array_append_val(finder->drafts, draft);
}

/* Absorbs the pending blocks, and all that leads to them from the blocks absorbed so far. */
static void collect_pending(Finder *finder, int stand_in)
{
    GArray *pending = finder->pending;

    while (pending->len > 0) {
        int block = representative(finder->nodes, g_array_index(pending, int, pending->len - 1));

        g_array_set_size(pending, pending->len - 1);
        if (block == stand_in)
            continue;
        absorb(finder, block, stand_in);
        for (int member = block; member != NO_BLOCK; member = finder->nodes[member].next_member) {
            const Dominated *entry = &finder->dominators->blocks[member];

            g_array_append_vals(pending, entry->predecessors, entry->predecessor_count);
        }
    }
}

static void collect_natural_loop(Finder *finder, int header)
{
    const Dominated *block = &finder->dominators->blocks[header];

    for (int i = 0; i < block->predecessor_count; i++)
        if (origin_of_edge(finder, header, i) == header)
            g_array_append_val(finder->pending, block->predecessors[i]);
    if (finder->pending->len == 0)
        return;
    open_loop(finder, header, false);
    absorb(finder, header, header);
    collect_pending(finder, header);
}

/* The header is an entry that heads no nested loop. If there is none, choose_headers finds another block. */
static void collect_ring(Finder *finder, int leader)
{
    const Node *nodes = finder->nodes;
    int header = NO_BLOCK;

    for (int member = leader; member != NO_BLOCK; member = nodes[member].next_member) {
        const Dominated *block = &finder->dominators->blocks[member];

        for (int i = 0; i < block->predecessor_count; i++) {
            if (nodes[origin_of_edge(finder, member, i)].leader == leader)
                g_array_append_val(finder->pending, block->predecessors[i]);
            else if (nodes[member].outermost == NO_LOOP && (header == NO_BLOCK || member < header))
                header = member;
        }
    }
    open_loop(finder, header, true);
    for (int member = leader; member != NO_BLOCK; member = nodes[member].next_member)
        absorb(finder, member, leader);
    collect_pending(finder, leader);
}

/* A loop without a header takes its first own block. One that has no blocks either takes those of the first
 * natural loop in it, since a loop is known by its header's address. */
static void choose_headers(Finder *finder)
{
    for (int block = 0; block < finder->block_count; block++) {
        int loop = finder->block_loops[block];

        if (loop != NO_LOOP && draft_at(finder, loop)->loop.header == NO_BLOCK)
            draft_at(finder, loop)->loop.header = block;
    }
    for (int block = 0; block < finder->block_count; block++) {
        int loop = finder->block_loops[block];
        Draft *draft = loop == NO_LOOP ? NULL : draft_at(finder, loop);

        if (draft && draft->loop.header == block && !draft->loop.irreducible &&
            draft->loop.parent != NO_LOOP && draft_at(finder, draft->loop.parent)->loop.header == NO_BLOCK) {
            draft_at(finder, draft->loop.parent)->loop.header = block;
            draft->dissolved = true;
        }
    }
}

static int surviving(const Finder *finder, int loop)
{
    return loop != NO_LOOP && draft_at(finder, loop)->dissolved ? draft_at(finder, loop)->loop.parent : loop;
}

/* Lists each loop's children by header, and returns the first of the outermost loops. */
static int link_children(Finder *finder)
{
    int first_outermost = NO_LOOP;

    for (int block = finder->block_count - 1; block >= 0; block--) {
        int loop = finder->block_loops[block] = surviving(finder, finder->block_loops[block]);

        if (loop == NO_LOOP || draft_at(finder, loop)->loop.header != block)
            continue;

        Draft *draft = draft_at(finder, loop);
        int parent = draft->loop.parent = surviving(finder, draft->loop.parent);
        int *first = parent == NO_LOOP ? &first_outermost : &draft_at(finder, parent)->first_child;
        draft->next_sibling = *first;
        *first = loop;
    }
    return first_outermost;
}

static int next_depth_first(const Finder *finder, const Draft *draft)
{
    if (draft->first_child != NO_LOOP)
        return draft->first_child;
    while (draft->next_sibling == NO_LOOP && draft->loop.parent != NO_LOOP)
        draft = draft_at(finder, draft->loop.parent);
    return draft->next_sibling;
}

static int final_index(const Finder *finder, int loop)
{
    return loop == NO_LOOP ? NO_LOOP : draft_at(finder, loop)->index;
}

static void number_loops(Finder *finder, LoopForest *forest)
{
    forest->loops = g_new(ForestLoop, finder->drafts->len);
    for (int loop = link_children(finder); loop != NO_LOOP;) {
        Draft *draft = draft_at(finder, loop);

        draft->index = forest->loop_count++;
        forest->loops[draft->index] = draft->loop;
        forest->loops[draft->index].parent = final_index(finder, draft->loop.parent);
        loop = next_depth_first(finder, draft);
    }
    for (int block = 0; block < finder->block_count; block++)
        forest->block_loops[block] = final_index(finder, finder->block_loops[block]);
}

static void find_loops(const FlowGraph *graph, LoopForest *forest)
{
    g_autoptr(Dominators) dominators = dominators_new(graph);
    g_autofree Node *nodes = g_new0(Node, graph->block_count);
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(Draft));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    Finder finder = {dominators, graph->block_count, nodes, forest->block_loops, drafts, pending};

    for (int block = 0; block < graph->block_count; block++)
        nodes[block] = (Node){NO_BLOCK, NO_BLOCK, block, NO_LOOP};
    find_rings(&finder);
    for (int i = 0; i < graph->block_count; i++) {
        int block = dominators->postorder[i];

        collect_natural_loop(&finder, block);
        if (nodes[block].leader == block && nodes[block].next_member != NO_BLOCK)
            collect_ring(&finder, block);
    }
    choose_headers(&finder);
    number_loops(&finder, forest);
}

static int common_loop(const LoopForest *forest, int a, int b)
{
    while (a != b)
        if (a > b)
            a = forest->loops[a].parent;
        else
            b = forest->loops[b].parent;
    return a;
}

/* No edge leads to an exception's handler. It is in the loop that both throws to it and goes on after it. */
static void adopt_handlers(const FlowGraph *graph, LoopForest *forest)
{
    g_autofree bool *is_reached = g_new0(bool, graph->block_count);
    g_autofree int *thrown_in = g_new(int, graph->block_count);
    bool has_changed = false;

    for (int i = 0; i < graph->block_count; i++) {
        const int thrower =
            graph->blocks[i].thrower ? flow_block_at(graph, graph->blocks[i].thrower) : NO_BLOCK;

        thrown_in[i] = thrower == NO_BLOCK ? NO_LOOP : forest->block_loops[thrower];
        has_changed |= thrown_in[i] != NO_LOOP;
    }
    if (has_changed)
        flow_reach(graph, graph->entry, is_reached);
    for (int pass = 0; has_changed && pass < MOST_HANDLER_PASSES; pass++) {
        has_changed = false;
        for (int step = 0; step < graph->block_count; step++) {
            const int i = pass % 2 ? graph->block_count - 1 - step : step;

            for (int j = 0; !is_reached[i] && thrown_in[i] != NO_LOOP && j < graph->blocks[i].successor_count;
                 j++) {
                const int next = graph->blocks[i].successors[j];
                const int loop = common_loop(forest, thrown_in[i], forest->block_loops[next]);

                if (thrown_in[next] == NO_LOOP) {
                    thrown_in[next] = thrown_in[i];
                    has_changed = true;
                }
                if (forest->block_loops[i] == NO_LOOP && loop != NO_LOOP) {
                    forest->block_loops[i] = loop;
                    has_changed = true;
                }
            }
        }
    }
}

LoopForest *loop_forest_new(const FlowGraph *graph)
{
    LoopForest *forest = g_new0(LoopForest, 1);

    forest->block_loops = g_new(int, graph->block_count);
    for (int block = 0; block < graph->block_count; block++)
        forest->block_loops[block] = NO_LOOP;
    if (flow_goes_backward(graph)) /* spares most functions the search for dominators */
        find_loops(graph, forest);
    if (forest->loop_count > 0)
        adopt_handlers(graph, forest);
    return forest;
}

void loop_forest_free(LoopForest *forest)
{
    if (!forest)
        return;
    g_free(forest->loops);
    g_free(forest->block_loops);
    g_free(forest);
}

bool loop_forest_holds(const LoopForest *forest, int loop, int block)
{
    int inner = forest->block_loops[block];

    while (inner > loop)
        inner = forest->loops[inner].parent;
    return inner == loop;
}

/* Lengauer and Tarjan's algorithm, in its simple form. Generated code has functions of 100,000 blocks, so
 * nothing recurses, and the shorter algorithms that are quadratic at worst will not do. */
#include "binary/loops/dominators.h"

typedef struct {
    int number; /* in preorder, from 1; 0 until it is visited */
    int parent; /* in the search's tree */
    int root;
    int next_successor;
    bool has_predecessor;

    int semi;            /* the semidominator */
    int bucket, sibling; /* the list of the blocks whose semidominator it is */
    int link;            /* an ancestor, once the block is done */
    int least;           /* the block with the earliest semidominator from here up to LINK, exclusive */
} Visit;

typedef struct {
    const FlowGraph *graph;
    Dominators *result;
    Visit *visits;
    int *preorder, *stack;
    int entered, finished;
} Search;

static void enter(Search *search, int block, int parent, int root)
{
    search->preorder[search->entered++] = block;
    search->visits[block] = (Visit){
        .number = search->entered,
        .parent = parent,
        .root = root,
        .semi = block,
        .bucket = NO_BLOCK,
        .link = NO_BLOCK,
        .least = block,
    };
}

static void search_from(Search *search, int root)
{
    if (search->visits[root].number)
        return;
    enter(search, root, NO_BLOCK, root);
    for (int at = root; at != NO_BLOCK;) {
        const Block *block = &search->graph->blocks[at];
        Visit *visit = &search->visits[at];

        if (visit->next_successor == block->successor_count) {
            search->result->postorder[search->finished++] = at;
            at = visit->parent;
            continue;
        }

        int next = block->successors[visit->next_successor++];
        if (!search->visits[next].number) {
            enter(search, next, at, root);
            at = next;
        }
    }
}

static void search_all(Search *search)
{
    const FlowGraph *graph = search->graph;

    for (int i = 0; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            search->visits[graph->blocks[i].successors[j]].has_predecessor = true;

    if (graph->entry >= 0 && graph->entry < graph->block_count)
        search_from(search, graph->entry);
    for (int i = 0; i < graph->block_count; i++)
        if (graph->blocks[i].is_landing_pad)
            search_from(search, i);
    for (int i = 0; i < graph->block_count; i++)
        if (!search->visits[i].has_predecessor)
            search_from(search, i);
    for (int i = 0; i < graph->block_count; i++)
        search_from(search, i);
}

static void list_predecessors(Search *search)
{
    const FlowGraph *graph = search->graph;
    Dominated *blocks = search->result->blocks;
    size_t edge_count = 0;

    for (int i = 0; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++, edge_count++)
            blocks[graph->blocks[i].successors[j]].predecessor_count++;

    int *room = search->result->edges = g_new(int, edge_count + 1);
    for (int i = 0; i < graph->block_count; i++) {
        blocks[i].predecessors = room;
        room += blocks[i].predecessor_count;
        blocks[i].predecessor_count = 0;
    }

    for (int i = 0; i < graph->block_count; i++) {
        for (int j = 0; j < graph->blocks[i].successor_count; j++) {
            int next = graph->blocks[i].successors[j];

            if (search->visits[next].root == search->visits[i].root)
                blocks[next].predecessors[blocks[next].predecessor_count++] = i;
        }
    }
}

static bool has_earlier_semi(const Visit *visits, int a, int b)
{
    return visits[visits[a].semi].number < visits[visits[b].semi].number;
}

/* Of BLOCK and its ancestors that are done, the one with the earliest semidominator. Shortens their links. */
static int least_above(Search *search, int block)
{
    Visit *visits = search->visits;
    int count = 0;

    for (int at = block; visits[at].link != NO_BLOCK && visits[visits[at].link].link != NO_BLOCK;
         at = visits[at].link)
        search->stack[count++] = at;
    while (count > 0) {
        Visit *visit = &visits[search->stack[--count]];
        const Visit *above = &visits[visit->link];

        if (has_earlier_semi(visits, above->least, visit->least))
            visit->least = above->least;
        visit->link = above->link;
    }
    return visits[block].least;
}

/* Leaves in each block either its semidominator, which then dominates it, or a block with the same dominator.
 */
static void find_semidominators(Search *search)
{
    Visit *visits = search->visits;
    Dominated *blocks = search->result->blocks;

    for (int i = search->entered - 1; i >= 0; i--) {
        int block = search->preorder[i];
        Visit *visit = &visits[block];

        if (visit->parent == NO_BLOCK)
            continue;
        for (int j = 0; j < blocks[block].predecessor_count; j++) {
            int least = least_above(search, blocks[block].predecessors[j]);

            if (has_earlier_semi(visits, least, block))
                visit->semi = visits[least].semi;
        }
        visit->sibling = visits[visit->semi].bucket;
        visits[visit->semi].bucket = block;
        visit->link = visit->parent;

        for (int at = visits[visit->parent].bucket; at != NO_BLOCK; at = visits[at].sibling) {
            int least = least_above(search, at);

            blocks[at].dominator = has_earlier_semi(visits, least, at) ? least : visit->parent;
        }
        visits[visit->parent].bucket = NO_BLOCK;
    }
}

/* Two shortcuts of one length are joined into one, as the digits of a skew-binary number are. */
static int shortcut_below(const Dominated *blocks, int dominator)
{
    const Dominated *near = &blocks[dominator], *middle = &blocks[near->shortcut];

    if (near->depth - middle->depth == middle->depth - blocks[middle->shortcut].depth)
        return middle->shortcut;
    return dominator;
}

static void build_tree(Search *search)
{
    Dominated *blocks = search->result->blocks;

    for (int i = 0; i < search->entered; i++) {
        int index = search->preorder[i];
        Dominated *block = &blocks[index];

        if (search->visits[index].parent == NO_BLOCK) {
            block->dominator = block->shortcut = index;
            continue;
        }
        if (block->dominator != search->visits[index].semi)
            block->dominator = blocks[block->dominator].dominator;
        block->depth = blocks[block->dominator].depth + 1;
        block->shortcut = shortcut_below(blocks, block->dominator);
    }
}

Dominators *dominators_new(const FlowGraph *graph)
{
    Dominators *dominators = g_new0(Dominators, 1);
    g_autofree Visit *visits = g_new0(Visit, graph->block_count);
    g_autofree int *preorder = g_new(int, graph->block_count);
    g_autofree int *stack = g_new(int, graph->block_count);
    Search search = {graph, dominators, visits, preorder, stack};

    dominators->blocks = g_new0(Dominated, graph->block_count);
    dominators->postorder = g_new(int, graph->block_count);
    search_all(&search);
    list_predecessors(&search);
    find_semidominators(&search);
    build_tree(&search);
    return dominators;
}

void dominators_free(Dominators *dominators)
{
    g_free(dominators->blocks);
    g_free(dominators->postorder);
    g_free(dominators->edges);
    g_free(dominators);
}

int dominator_at_depth(const Dominators *dominators, int block, int depth)
{
    const Dominated *blocks = dominators->blocks;

    while (blocks[block].depth > depth) {
        int shortcut = blocks[block].shortcut;

        block = blocks[shortcut].depth >= depth ? shortcut : blocks[block].dominator;
    }
    return block;
}

/* Loops and their paths, in drawn graphs and against a naive reference in random ones. */
#include "binary/loops/loop_facts.h"
#include "unit.h"

enum { MAX_SUCCESSORS = 4, MAX_RANDOM_BLOCKS = 40, HUGE_BLOCKS = 200000 };

typedef uint64_t Set; /* of blocks */
#define ONLY(block) ((Set)1 << (block))

static FlowGraph *graph_new(int block_count)
{
    FlowGraph *graph =
        g_malloc0(sizeof(FlowGraph) + block_count * (sizeof(Block) + sizeof(int[MAX_SUCCESSORS])));

    graph->blocks = (Block *)(graph + 1);
    graph->block_count = block_count;
    for (int i = 0; i < block_count; i++)
        graph->blocks[i].successors = (int *)(graph->blocks + block_count) + i * MAX_SUCCESSORS;
    return graph;
}

static void add_edge(FlowGraph *graph, int from, int to)
{
    Block *block = &graph->blocks[from];

    for (int i = 0; i < block->successor_count; i++)
        if (block->successors[i] == to)
            return;
    if (block->successor_count < MAX_SUCCESSORS)
        ((int *)block->successors)[block->successor_count++] = to;
}

/* EDGES are pairs of digits. A loop is written as its header, "!" if irreducible, its own blocks, and its
 * paths. */
static void check_drawn(const char *edges, int landing_pad, const char *expected)
{
    g_autofree FlowGraph *graph = graph_new(10);
    g_autoptr(GString) found = g_string_new(NULL);

    for (size_t i = 0; i < strlen(edges); i += strlen("01 "))
        add_edge(graph, edges[i] - '0', edges[i + 1] - '0');
    if (landing_pad != NO_BLOCK)
        graph->blocks[landing_pad].is_landing_pad = true;

    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree int64_t *paths = loops_paths(graph, forest);
    for (int i = 0; i < forest->loop_count; i++) {
        for (int above = forest->loops[i].parent; above != NO_LOOP; above = forest->loops[above].parent)
            g_string_append_c(found, '>');
        g_string_append_printf(found, "%d%s:", forest->loops[i].header,
                               forest->loops[i].irreducible ? "!" : "");
        for (int block = 0; block < graph->block_count; block++)
            if (forest->block_loops[block] == i)
                g_string_append_printf(found, "%d", block);
        g_string_append_printf(found, "x%d ", (int)paths[i]);
    }
    assert_string_equal(g_strchomp(found->str), expected);
}

TEST(natural_loops)
{
    check_drawn("01 02 13 23", NO_BLOCK, "");
    check_drawn("02 21 13", NO_BLOCK, "");
    check_drawn("00 01", NO_BLOCK, "0:0x1");
    check_drawn("03 12 23 31 34", NO_BLOCK, "3:123x1");
    check_drawn("01 12 13 21 31", NO_BLOCK, "1:123x2");
    check_drawn("01 12 22 23 33 34 41 45 55", NO_BLOCK, "1:14x1 >2:2x1 >3:3x1 5:5x1");
    check_drawn("01 12 23 32 24 34 41", NO_BLOCK, "1:14x1 >2:23x1");
}

TEST(irreducible_loops)
{
    check_drawn("01 02 12 21", NO_BLOCK, "1!:12x1");
    check_drawn("01 02 11 12 21", NO_BLOCK, "2!:2x1 >1:1x1");
    check_drawn("01 02 11 22 13 32 21", NO_BLOCK, "3!:3x1 >1:1x1 >2:2x1");
    check_drawn("01 02 11 22 12 21", NO_BLOCK, "1!:1x2 >2:2x1");
}

TEST(blocks_that_the_entry_does_not_reach)
{
    check_drawn("01 12 21 45 55 52", 4, "1:12x1 5:5x1");
    check_drawn("01 34 43", 4, "4:34x1");
    check_drawn("01 34 43 54", NO_BLOCK, "4:34x1");
    check_drawn("01 34 43", NO_BLOCK, "3:34x1");
}

TEST(no_blocks)
{
    g_autofree FlowGraph *graph = graph_new(0);
    g_autoptr(LoopForest) forest = loop_forest_new(graph);

    assert_int_equal(forest->loop_count, 0);
}

/* What FROM reaches without leaving WITHIN; FROM is among it. */
static Set reach(const FlowGraph *graph, Set from, Set within)
{
    Set reached = from & within;

    for (Set before = 0; before != reached;) {
        before = reached;
        for (int i = 0; i < graph->block_count; i++)
            for (int j = 0; (reached & ONLY(i)) && j < graph->blocks[i].successor_count; j++)
                reached |= ONLY(graph->blocks[i].successors[j]) & within;
    }
    return reached;
}

/* The blocks of WITHIN that are on a cycle with BLOCK. */
static Set cycles_through(const FlowGraph *graph, int block, Set within)
{
    Set next = 0, found = 0;

    for (int i = 0; i < graph->blocks[block].successor_count; i++)
        next |= ONLY(graph->blocks[block].successors[i]);
    next = reach(graph, next, within);
    for (int i = 0; i < graph->block_count; i++)
        if ((next & ONLY(i)) && (reach(graph, ONLY(i), within) & ONLY(block)))
            found |= ONLY(i);
    return found;
}

/* The loops by their definitions. A block dominates what the entry cannot reach without it. Its natural loop
 * is its cycles among those; its irreducible one, its cycles under its nearest dominator, if they are more.
 */
static int naive_loops(const FlowGraph *graph, Set *natural, Set *irreducible)
{
    Set dominated[MAX_RANDOM_BLOCKS], all = reach(graph, ONLY(graph->entry), ~(Set)0);
    int count = 0;

    for (int i = 0; i < graph->block_count; i++)
        dominated[i] = all & ~reach(graph, ONLY(graph->entry), ~ONLY(i));
    for (int i = 0; i < graph->block_count; i++) {
        Set under = i == graph->entry ? 0 : all;
        bool known = false;

        for (int j = 0; j < graph->block_count; j++)
            if (j != i && (dominated[j] & ONLY(i)))
                under &= dominated[j] & ~ONLY(j);
        natural[i] = cycles_through(graph, i, dominated[i]);

        Set ring = cycles_through(graph, i, under);
        for (int j = 0; j < count; j++)
            known |= irreducible[j] == ring;
        if ((ring & ~dominated[i]) && !known)
            irreducible[count++] = ring;
    }
    return count;
}

static Set blocks_of(const FlowGraph *graph, const LoopForest *forest, int loop)
{
    Set blocks = 0;

    for (int i = 0; i < graph->block_count; i++)
        if (loop_forest_holds(forest, loop, i))
            blocks |= ONLY(i);
    return blocks;
}

/* Walks every path from STEP, a block or a whole nested loop. Returns -1 if one runs in a circle. */
static int64_t naive_paths(const FlowGraph *graph, const LoopForest *forest, int loop, Set step, Set walked)
{
    Set next = 0, header = ONLY(forest->loops[loop].header);
    int64_t paths = 0;

    for (int i = 0; i < graph->block_count; i++)
        for (int j = 0; (step & ONLY(i)) && j < graph->blocks[i].successor_count; j++)
            next |= ONLY(graph->blocks[i].successors[j]);
    if (next & header)
        paths++;
    next &= blocks_of(graph, forest, loop) & ~step & ~header;
    while (next) {
        Set target = next & -next;

        for (int i = 0; i < forest->loop_count; i++)
            if (forest->loops[i].parent == loop && (blocks_of(graph, forest, i) & target))
                target = blocks_of(graph, forest, i);

        int64_t more = target & walked ? -1 : naive_paths(graph, forest, loop, target, walked | target);
        if (more < 0)
            return -1;
        paths += more;
        next &= ~target;
    }
    return paths;
}

static void check_order(const LoopForest *forest, int index)
{
    const ForestLoop *loop = &forest->loops[index];
    int before = index - 1;

    assert_int_equal(forest->block_loops[loop->header], index);
    while (before != loop->parent && forest->loops[before].parent != loop->parent) {
        before = forest->loops[before].parent;
        assert_true(before >= loop->parent);
    }
    assert_true(before == loop->parent || forest->loops[before].header < loop->header);
}

/* Returns the number of irreducible loops. */
static int check_against_naive(const FlowGraph *graph)
{
    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree int64_t *paths = loops_paths(graph, forest);
    Set natural[MAX_RANDOM_BLOCKS], irreducible[MAX_RANDOM_BLOCKS];
    Set reached = reach(graph, ONLY(graph->entry), ~(Set)0);
    int irreducible_count = naive_loops(graph, natural, irreducible);

    for (int i = 0; i < forest->loop_count; i++) {
        int header = forest->loops[i].header, match = 0;
        Set blocks = blocks_of(graph, forest, i);
        int64_t walked = naive_paths(graph, forest, i, ONLY(header), 0);

        check_order(forest, i);
        assert_true(walked < 0 ? forest->loops[i].irreducible && paths[i] > 0 : paths[i] == walked);
        assert_int_equal(cycles_through(graph, header, blocks), blocks);
        if (!(blocks & reached))
            continue;
        if (forest->loops[i].irreducible) {
            while (match < irreducible_count && irreducible[match] != blocks)
                match++;
            assert_true(match < irreducible_count);
            irreducible[match] = 0;
        } else {
            assert_int_equal(blocks, natural[header]);
        }
        natural[header] = 0;
    }
    for (int i = 0; i < graph->block_count; i++) {
        assert_int_equal(natural[i], 0);
        assert_int_equal(forest->block_loops[i] != NO_LOOP, cycles_through(graph, i, ~(Set)0) != 0);
        assert_true(i >= irreducible_count || irreducible[i] == 0);
    }
    return irreducible_count;
}

TEST(random_graphs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int irreducible = 0;

    for (int round = 0; round < 4000; round++) {
        int count = g_rand_int_range(random, 1, round % 8 ? 14 : MAX_RANDOM_BLOCKS);
        int span = round % 2 ? 4 : count; /* short jumps make deep nests */
        g_autofree FlowGraph *graph = graph_new(count);

        graph->entry = round % 3 ? 0 : g_rand_int_range(random, 0, count);
        for (int i = 0; i + 1 < count; i++)
            if (g_rand_int_range(random, 0, 10) > 0)
                add_edge(graph, i, i + 1);
        for (int left = g_rand_int_range(random, 0, count + 2); left > 0; left--) {
            int from = g_rand_int_range(random, 0, count), to = from + g_rand_int_range(random, -span, span);

            add_edge(graph, from, CLAMP(to, 0, count - 1));
        }
        irreducible += check_against_naive(graph);
    }
    assert_true(irreducible > 300);
}

TEST(a_very_deep_nest)
{
    g_autofree FlowGraph *graph = graph_new(HUGE_BLOCKS);

    for (int i = 0; i + 1 < HUGE_BLOCKS; i++)
        add_edge(graph, i, i + 1);
    for (int i = 0; i < HUGE_BLOCKS / 2; i++)
        add_edge(graph, HUGE_BLOCKS - 1 - i, i);

    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree int64_t *paths = loops_paths(graph, forest);
    assert_int_equal(forest->loop_count, HUGE_BLOCKS / 2);
    for (int i = 0; i < forest->loop_count; i++)
        assert_true(forest->loops[i].parent == i - 1 && forest->loops[i].header == i && paths[i] == 1);
}

TEST(a_very_long_loop_with_too_many_paths_to_count)
{
    g_autofree FlowGraph *graph = graph_new(HUGE_BLOCKS);

    for (int i = 0; i + 1 < HUGE_BLOCKS; i++) {
        add_edge(graph, i, i + 1);
        add_edge(graph, i, MIN(i + 2, HUGE_BLOCKS - 1));
        add_edge(graph, i, HUGE_BLOCKS - 1);
        add_edge(graph, i + 1, 0);
    }

    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree int64_t *paths = loops_paths(graph, forest);
    assert_int_equal(forest->loop_count, 1);
    assert_int_equal(paths[0], INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(natural_loops),
        cmocka_unit_test(irreducible_loops),
        cmocka_unit_test(blocks_that_the_entry_does_not_reach),
        cmocka_unit_test(no_blocks),
        cmocka_unit_test(random_graphs),
        cmocka_unit_test(a_very_deep_nest),
        cmocka_unit_test(a_very_long_loop_with_too_many_paths_to_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

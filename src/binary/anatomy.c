#include "binary/anatomy.h"

#include "binary/loops/copies.h"
#include "binary/loops/loop_facts.h"

static void find_facts(Anatomy *anatomy)
{
    g_autofree Work *work = loops_work(anatomy->graph, anatomy->forest);
    g_autofree int64_t *paths = loops_paths(anatomy->graph, anatomy->forest);

    for (int loop = 0; loop < anatomy->forest->loop_count; loop++)
        anatomy->loops[loop] = (LoopAnatomy){work[loop], paths[loop]};
}

static void find_source(Anatomy *anatomy, Sources *sources)
{
    g_autoptr(Clues) clues = clues_new(anatomy, sources);
    g_autofree LoopHead *heads = extent_find_heads(anatomy->forest, clues);

    anatomy->first_line = clues->first_line;
    anatomy->last_line = clues->last_line;
    if (anatomy->source.line > 0 && anatomy->source.line <= clues->last_line)
        anatomy->first_line = anatomy->source.line;

    copies_find(anatomy, clues, heads);
    extent_find_lines(anatomy, clues, heads);
}

Anatomy *anatomy_new(Binary *binary, Sources *sources, const BinaryFunction *function)
{
    Anatomy *anatomy = g_new0(Anatomy, 1);

    anatomy->graph = flow_graph_new(binary, function);
    anatomy->forest = loop_forest_new(anatomy->graph);
    anatomy->loops = g_new(LoopAnatomy, anatomy->forest->loop_count);
    anatomy->source = sources_function_at(sources, function->address);
    find_facts(anatomy);
    find_source(anatomy, sources);
    return anatomy;
}

void anatomy_free(Anatomy *anatomy)
{
    g_free(anatomy->loops);
    loop_forest_free(anatomy->forest);
    flow_graph_free(anatomy->graph);
    g_free(anatomy);
}

int anatomy_loop_at(const Anatomy *anatomy, uint64_t address)
{
    int block = flow_block_at(anatomy->graph, address);

    return block == NO_BLOCK ? NO_LOOP : anatomy->forest->block_loops[block];
}

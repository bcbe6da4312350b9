#include "binary/loops/clues.h"

#include "binary/loops/dominators.h"
#include "binary/work.h"

#include <string.h>

static const SourceSite *known_site_at(Sources *sources, uint64_t address)
{
    const SourceSite *site = sources_site_at(sources, address);

    return site && site->file && site->line > 0 ? site : NULL;
}

static ClueStrength strength_of(const Block *block, uint64_t address, const Work *work)
{
    if (work->sp_flops || work->dp_flops || work->calls)
        return CLUE_STRONG;

    Purpose purpose = instruction_purpose(block, address);
    return purpose == PURPOSE_SHUFFLE ? CLUE_SHUFFLE : purpose == PURPOSE_STORE ? CLUE_STRONG : CLUE_WEAK;
}

static void note_function_line(Clues *clues, const SourceFunction *function, const SourceSite *site)
{
    while (site->inlined_at)
        site = site->inlined_at;
    if (site->file != function->file || site->line <= 0)
        return;
    if (!clues->first_line || site->line < clues->first_line)
        clues->first_line = site->line;
    clues->last_line = MAX(clues->last_line, site->line);
}

static bool leaves(const Anatomy *anatomy, const Block *block, int loop)
{
    if (loop == NO_LOOP)
        return false;
    for (int i = 0; i < block->successor_count; i++)
        if (!loop_forest_holds(anatomy->forest, loop, block->successors[i]))
            return true;
    return block->ending == BLOCK_BRANCHES && block->successor_count < 2;
}

static bool repeats(const Anatomy *anatomy, const Block *block, int loop)
{
    for (int i = 0; i < block->successor_count; i++)
        if (block->successors[i] == anatomy->forest->loops[loop].header)
            return true;
    return false;
}

static void note_test(Clues *clues, const Anatomy *anatomy, const Block *block, int loop,
                      const SourceSite *site)
{
    bool is_own = true;

    for (; loop != NO_LOOP; loop = anatomy->forest->loops[loop].parent, is_own = false) {
        LoopTest test = {site, leaves(anatomy, block, loop),
                         leaves(anatomy, block, anatomy->forest->loops[loop].parent)};

        if (test.leaves || (is_own && repeats(anatomy, block, loop)))
            g_array_append_val(clues->loops[loop].tests, test);
        if (!test.leaves)
            break;
    }
}

static bool falls_through(const Block *block)
{
    return block->ending == BLOCK_FALLS || block->ending == BLOCK_BRANCHES;
}

/* gcc gives no line to code of its own making, which so continues the line before it: after a return, that is
 * the function's closing brace. INHERITED is such a line, or NULL; returns the one for the next block. */
static const SourceSite *read_block(Clues *clues, const Anatomy *anatomy, Sources *sources, int index,
                                    const SourceSite *inherited)
{
    const Block *block = &anatomy->graph->blocks[index];
    int loop = anatomy->forest->block_loops[index];
    const SourceSite *site = NULL;
    Work work;

    for (uint64_t address = block->address, next = address;
         work_next(block, &next, loop == NO_LOOP ? NULL : &work); address = next) {
        if (!(site = known_site_at(sources, address)))
            continue;
        if (site != inherited)
            inherited = NULL;
        note_function_line(clues, &anatomy->source, site);
        if (loop != NO_LOOP) {
            Clue clue = {site, strength_of(block, address, &work)};

            if (inherited && clue.strength == CLUE_WEAK)
                clue.strength = CLUE_SHUFFLE;
            g_array_append_val(clues->loops[loop].own, clue);
        }
    }
    if (site && block->ending == BLOCK_BRANCHES)
        note_test(clues, anatomy, block, loop, site);
    return falls_through(block) ? inherited : site;
}

/* LAST is a block of a loop. Looks no further than the enclosing loop's test. */
static const SourceSite *next_test(const Anatomy *anatomy, Sources *sources, int last)
{
    const Block *blocks = anatomy->graph->blocks;
    const SourceSite *test = known_site_at(sources, blocks[last].end - 1);
    int parent = anatomy->forest->loops[anatomy->forest->block_loops[last]].parent;

    for (int index = last + 1;
         test && index < anatomy->graph->block_count && falls_through(&blocks[index - 1]) &&
         anatomy->forest->block_loops[index] == parent;
         index++) {
        const SourceSite *site = known_site_at(sources, blocks[index].end - 1);

        if (parent != NO_LOOP &&
            (index == anatomy->forest->loops[parent].header || leaves(anatomy, &blocks[index], parent)))
            break;
        if (blocks[index].ending == BLOCK_BRANCHES && site && site->line != test->line)
            return site;
    }
    return NULL;
}

static void find_guards(Clues *clues, const Anatomy *anatomy, Sources *sources)
{
    g_autoptr(Dominators) dominators = dominators_new(anatomy->graph);

    for (int loop = 0; loop < clues->loop_count; loop++) {
        LoopClues *found = &clues->loops[loop];
        int index = anatomy->forest->loops[loop].header;

        while (dominators->blocks[index].depth > 0 && !found->outer_guard) {
            index = dominators->blocks[index].dominator;

            const Block *block = &anatomy->graph->blocks[index];
            const SourceSite *site =
                block->ending == BLOCK_BRANCHES ? known_site_at(sources, block->end - 1) : NULL;

            if (!found->guard)
                found->guard = site;
            else if (site && site->line < found->guard->line)
                found->outer_guard = site;
        }
    }
}

static bool has_lines(const FlowGraph *graph, Sources *sources)
{
    for (int block = 0; block < graph->block_count; block++)
        if (sources_site_at(sources, graph->blocks[block].address))
            return true;
    return false;
}

Clues *clues_new(const Anatomy *anatomy, Sources *sources)
{
    const LoopForest *forest = anatomy->forest;
    Clues *clues = g_new0(Clues, 1);

    clues->loop_count = forest->loop_count;
    clues->loops = g_new0(LoopClues, forest->loop_count);
    for (int loop = forest->loop_count - 1; loop >= 0; loop--) {
        LoopClues *found = &clues->loops[loop];
        int parent = forest->loops[loop].parent;

        found->own = g_array_new(false, false, sizeof(Clue));
        found->tests = g_array_new(false, false, sizeof(LoopTest));
        found->end = MAX(found->end, loop + 1);
        if (parent != NO_LOOP)
            clues->loops[parent].end = MAX(clues->loops[parent].end, found->end);
    }
    if (!has_lines(anatomy->graph, sources))
        return clues;

    const SourceSite *inherited = NULL;
    for (int block = 0; block < anatomy->graph->block_count; block++) {
        inherited = read_block(clues, anatomy, sources, block, inherited);
        if (forest->block_loops[block] != NO_LOOP)
            clues->loops[forest->block_loops[block]].next_test = next_test(anatomy, sources, block);
    }

    const char *symbol = anatomy->graph->function->symbol;
    if (symbol && strstr(symbol, "._omp_fn."))
        find_guards(clues, anatomy, sources);
    return clues;
}

void clues_free(Clues *clues)
{
    for (int loop = 0; loop < clues->loop_count; loop++) {
        g_array_unref(clues->loops[loop].own);
        g_array_unref(clues->loops[loop].tests);
    }
    g_free(clues->loops);
    g_free(clues);
}

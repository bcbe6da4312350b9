#include "binary/loops/clues.h"

#include "base/array.h"
#include "binary/loops/dominators.h"
#include "binary/work.h"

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

static void note_function_line(Clues *clues, const SourceSite *site)
{
    while (site->inlined_at)
        site = site->inlined_at;
    if (site->file != clues->file || site->line <= 0)
        return;
    if (!clues->first_line || site->line < clues->first_line)
        clues->first_line = site->line;
    clues->last_line = MAX(clues->last_line, site->line);
}

static bool leaves(const Clues *clues, const Block *block, int loop)
{
    if (loop == NO_LOOP)
        return false;
    for (int i = 0; i < block->successor_count; i++)
        if (!loop_forest_holds(clues->forest, loop, block->successors[i]))
            return true;
    return block->ending == BLOCK_BRANCHES && block->successor_count < 2;
}

static bool repeats(const Clues *clues, const Block *block, int loop)
{
    for (int i = 0; i < block->successor_count; i++)
        if (block->successors[i] == clues->forest->loops[loop].header)
            return true;
    return false;
}

static void note_test(Clues *clues, const Block *block, int loop, const SourceSite *site)
{
    bool is_own = true;

    for (; loop != NO_LOOP; loop = clues->forest->loops[loop].parent, is_own = false) {
        LoopTest test = {site, leaves(clues, block, loop),
                         leaves(clues, block, clues->forest->loops[loop].parent)};

        if (test.leaves || (is_own && repeats(clues, block, loop)))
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
static const SourceSite *read_block(Clues *clues, int index, const SourceSite *inherited)
{
    const Block *block = &clues->graph->blocks[index];
    int loop = clues->forest->block_loops[index];
    const SourceSite *site = NULL;
    Work work;

    for (uint64_t address = block->address, next = address;
         work_next(block, &next, loop == NO_LOOP ? NULL : &work); address = next) {
        if (!(site = known_site_at(clues->sources, address)))
            continue;
        if (site != inherited)
            inherited = NULL;
        note_function_line(clues, site);
        if (loop != NO_LOOP) {
            Clue clue = {site, strength_of(block, address, &work)};

            if (inherited && clue.strength == CLUE_WEAK)
                clue.strength = CLUE_SHUFFLE;
            g_array_append_val(clues->loops[loop].own, clue);
        }
    }
    if (site && block->ending == BLOCK_BRANCHES)
        note_test(clues, block, loop, site);
    return falls_through(block) ? inherited : site;
}

/* LAST is a block of a loop. Looks no further than the enclosing loop's test. */
static const SourceSite *next_test(const Clues *clues, int last)
{
    const Block *blocks = clues->graph->blocks;
    const SourceSite *test = known_site_at(clues->sources, blocks[last].end - 1);
    int parent = clues->forest->loops[clues->forest->block_loops[last]].parent;

    for (int index = last + 1;
         test && index < clues->graph->block_count && falls_through(&blocks[index - 1]) &&
         clues->forest->block_loops[index] == parent;
         index++) {
        const SourceSite *site = known_site_at(clues->sources, blocks[index].end - 1);

        if (parent != NO_LOOP &&
            (index == clues->forest->loops[parent].header || leaves(clues, &blocks[index], parent)))
            break;
        if (blocks[index].ending == BLOCK_BRANCHES && site && site->line != test->line)
            return site;
    }
    return NULL;
}

static void find_guards(Clues *clues)
{
    g_autoptr(Dominators) dominators = dominators_new(clues->graph);

    for (int loop = 0; loop < clues->loop_count; loop++) {
        LoopClues *found = &clues->loops[loop];
        int index = clues->forest->loops[loop].header;

        while (dominators->blocks[index].depth > 0 && !found->outer_guard) {
            index = dominators->blocks[index].dominator;

            const Block *block = &clues->graph->blocks[index];
            const SourceSite *site =
                block->ending == BLOCK_BRANCHES ? known_site_at(clues->sources, block->end - 1) : NULL;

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

/* ---- The head of a loop ----
 *
 * A loop's instructions come from many frames: the function's own text, and each call that was inlined. The
 * loop is written in the deepest frame that holds all its tests and most of its work. Seen from that frame,
 * inlined code is the line of its call; the first test is the head, and the lines that can be trusted give
 * the range. */

bool site_in_same_frame(const SourceSite *a, const SourceSite *b)
{
    return a->inlined_at == b->inlined_at && g_strcmp0(a->function, b->function) == 0;
}

const SourceSite *site_seen_from(const SourceSite *frame, const SourceSite *site)
{
    while (site && !site_in_same_frame(frame, site))
        site = site->inlined_at;
    return site;
}

bool site_on_same_line(const SourceSite *a, const SourceSite *b)
{
    return a->line == b->line && a->file == b->file && site_in_same_frame(a, b);
}

static bool holds_tests(const SourceSite *frame, const GArray *tests)
{
    for (guint i = 0; i < tests->len; i++)
        if (!site_seen_from(frame, g_array_index(tests, LoopTest, i).site))
            return false;
    return true;
}

/* Not all of it: the loads of an inlined function's arguments keep the line of the call. */
static bool holds_most_work(const SourceSite *frame, const Clues *clues, int loop)
{
    static const int WEIGHTS[] = {[CLUE_SHUFFLE] = 0, [CLUE_WEAK] = 1, [CLUE_STRONG] = 4};
    int64_t inside = 0, outside = 0;

    for (int nested = loop; nested < clues->loops[loop].end; nested++) {
        const GArray *own = clues->loops[nested].own;

        ARRAY_FOR_EACH(const Clue, clue, own)
            *(site_seen_from(frame, clue->site) ? &inside : &outside) += WEIGHTS[clue->strength];
    }
    return inside >= 3 * outside;
}

static const SourceSite *any_site(const Clues *clues, int loop)
{
    const LoopClues *found = &clues->loops[loop];

    if (found->tests->len)
        return g_array_index(found->tests, LoopTest, 0).site;
    return found->own->len ? g_array_index(found->own, Clue, found->own->len - 1).site : NULL;
}

static const SourceSite *find_frame(const Clues *clues, int loop)
{
    const SourceSite *frame = any_site(clues, loop);

    while (frame && frame->inlined_at &&
           !(holds_tests(frame, clues->loops[loop].tests) && holds_most_work(frame, clues, loop)))
        frame = frame->inlined_at;
    return frame;
}

bool site_precedes(const SourceSite *a, const SourceSite *b)
{
    return a->line != b->line ? a->line < b->line : a->column < b->column;
}

static bool has_statement_at(const GArray *own, const SourceSite *site)
{
    ARRAY_FOR_EACH(const Clue, clue, own)
        if (clue->strength == CLUE_STRONG && site_seen_from(site, clue->site) == site)
            return true;
    return false;
}

static LoopHead find_head(const Clues *clues, int loop)
{
    const LoopClues *found = &clues->loops[loop];
    LoopHead head = {find_frame(clues, loop)};

    if (!head.site || !head.site->file || head.site->line <= 0)
        return (LoopHead){0};
    ARRAY_FOR_EACH(const LoopTest, test, found->tests) {
        const SourceSite *site = site_seen_from(head.site, test->site);

        if (!site || site->file != head.site->file || site->line <= 0)
            continue;
        if (site_precedes(site, head.site))
            head = (LoopHead){site};
        head.ends_parent |= site == head.site && test->leaves_parent;
    }
    head.is_doubtful = has_statement_at(found->own, head.site);
    return head;
}

/* gcc gives the test of an OpenMP loop no line, so it continues the body's last. The branch that skips an
 * empty share of the iterations has the line of the loop or of its directive. */
static bool takes_guard(const Clues *clues, int loop)
{
    const SourceSite *head = clues->loops[loop].head.site, *guard = clues->loops[loop].guard;
    bool is_lost = clues->loops[loop].head.is_doubtful;

    if (!head || !guard || !site_in_same_frame(head, guard) || guard->file != head->file ||
        guard->line >= head->line)
        return false;
    for (int nested = loop + 1; nested < clues->loops[loop].end && !is_lost; nested++) {
        const SourceSite *inner = site_seen_from(head, clues->loops[nested].head.site);
        is_lost = inner && inner->line <= head->line;
    }
    return is_lost;
}

static void find_heads(Clues *clues)
{
    for (int loop = 0; loop < clues->loop_count; loop++)
        clues->loops[loop].head = find_head(clues, loop);
    for (int loop = 0; loop < clues->loop_count; loop++) {
        int parent = clues->forest->loops[loop].parent;
        const SourceSite *guard = clues->loops[loop].guard;

        /* With the same guard, the parent is the loop over this one's chunks. */
        if (takes_guard(clues, loop))
            clues->loops[loop].head =
                (LoopHead){guard, .ends_parent = parent != NO_LOOP && clues->loops[parent].guard == guard};
    }
}

/* ---- The whole ---- */

Clues *clues_new(const FlowGraph *graph, const LoopForest *forest, Sources *sources, const char *file)
{
    Clues *clues = g_new(Clues, 1);

    *clues = (Clues){graph, forest, sources, file, g_new0(LoopClues, forest->loop_count), forest->loop_count};
    for (int loop = forest->loop_count - 1; loop >= 0; loop--) {
        LoopClues *found = &clues->loops[loop];
        int parent = forest->loops[loop].parent;

        found->own = g_array_new(false, false, sizeof(Clue));
        found->tests = g_array_new(false, false, sizeof(LoopTest));
        found->end = MAX(found->end, loop + 1);
        if (parent != NO_LOOP)
            clues->loops[parent].end = MAX(clues->loops[parent].end, found->end);
    }
    if (!has_lines(clues->graph, sources))
        return clues;

    const SourceSite *inherited = NULL;
    for (int block = 0; block < clues->graph->block_count; block++) {
        inherited = read_block(clues, block, inherited);
        if (forest->block_loops[block] != NO_LOOP)
            clues->loops[forest->block_loops[block]].next_test = next_test(clues, block);
    }

    const char *symbol = clues->graph->function->symbol;
    if (symbol && strstr(symbol, "._omp_fn."))
        find_guards(clues);
    find_heads(clues);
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

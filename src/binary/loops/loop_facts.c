/* Paths are counted in a graph of steps. A loop's steps are its own blocks and the loops directly in it, and
 * each edge between blocks joins two steps of the innermost loop that holds both. */
#include "binary/loops/loop_facts.h"

#include "binary/instruction_set.h"

enum { NONE = -1 };

typedef struct {
    int target, next;
} Link;

typedef struct {
    int first_link, next_link;
    int caller;      /* in the search */
    int counted_for; /* the last step that added its paths: a nested loop's exits to one place are one way */
    bool seen;
    int64_t paths; /* from here to the header */
} Step;

Work *loops_work(const FlowGraph *graph, const LoopForest *forest)
{
    Work *works = g_new0(Work, forest->loop_count);

    for (int i = 0; i < graph->block_count; i++) {
        if (forest->block_loops[i] != NO_LOOP) {
            Work work = work_of_block(&graph->blocks[i]);

            work_add(&works[forest->block_loops[i]], &work);
        }
    }
    return works;
}

/* The steps of blocks come first, by their indices, and then those of loops. */
static void link_steps(const FlowGraph *graph, const LoopForest *forest, Step *steps, GArray *links, int from,
                       int to)
{
    int from_loop = forest->block_loops[from], to_loop = forest->block_loops[to];

    while (from_loop != to_loop && from_loop != NO_LOOP && to_loop != NO_LOOP) {
        if (from_loop > to_loop) {
            from = graph->block_count + from_loop;
            from_loop = forest->loops[from_loop].parent;
        } else {
            to = graph->block_count + to_loop;
            to_loop = forest->loops[to_loop].parent;
        }
    }
    if (from_loop == NO_LOOP || to_loop == NO_LOOP)
        return;

    Link link = {to, steps[from].first_link};
    steps[from].first_link = steps[from].next_link = (int)links->len;
    g_array_append_val(links, link);
}

static void sum_paths(Step *steps, const GArray *links, int step, int header)
{
    int64_t paths = 0;

    for (int i = steps[step].first_link; i != NONE; i = g_array_index(links, Link, i).next) {
        int target = g_array_index(links, Link, i).target;

        if (steps[target].counted_for != step)
            paths += target == header ? 1 : steps[target].paths;
        steps[target].counted_for = step;
    }
    steps[step].paths = MIN(paths, INT32_MAX);
}

static int64_t count_paths(Step *steps, const GArray *links, int header)
{
    steps[header].seen = true;
    for (int at = header; at != NONE;) {
        if (steps[at].next_link == NONE) {
            sum_paths(steps, links, at, header);
            at = steps[at].caller;
            continue;
        }

        const Link *link = &g_array_index(links, Link, steps[at].next_link);
        steps[at].next_link = link->next;
        if (!steps[link->target].seen) {
            steps[link->target].seen = true;
            steps[link->target].caller = at;
            at = link->target;
        }
    }
    return steps[header].paths;
}

int64_t *loops_paths(const FlowGraph *graph, const LoopForest *forest)
{
    if (forest->loop_count == 0)
        return NULL;

    int step_count = graph->block_count + forest->loop_count;
    int64_t *paths = g_new(int64_t, forest->loop_count);
    g_autofree Step *steps = g_new(Step, step_count);
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));

    for (int i = 0; i < step_count; i++)
        steps[i] = (Step){.first_link = NONE, .next_link = NONE, .caller = NONE, .counted_for = NONE};
    for (int i = 0; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            link_steps(graph, forest, steps, links, i, graph->blocks[i].successors[j]);
    for (int i = 0; i < forest->loop_count; i++)
        paths[i] = count_paths(steps, links, forest->loops[i].header);
    return paths;
}

/* ---- Data flow ---- */

enum { VECTOR_REGISTERS = 32 };

/* What a loop's instructions have done to registers, so far in the order of their addresses. */
typedef struct {
    int additions[VECTOR_REGISTERS];
    uint32_t overwritten; /* vector registers */
    uint32_t indices;     /* general registers. Arithmetic on an index leaves an index */
    bool has_legacy, has_newer;
} Writes;

/* Without a frame, the frame pointer is a register like any other. A prologue sets it right after it has
 * saved it; a later copy of the stack pointer is the address of a local array. */
static bool has_frame(const FlowGraph *graph)
{
    for (const Block *block = graph->blocks; block < graph->blocks + graph->block_count; block++) {
        const Code code = {block->address, block->end - block->address, block->bytes, block->isa};
        bool was_saved = false;

        for (uint64_t at = block->address, next = at; work_next(block, &next, NULL); at = next) {
            const Code instruction = code_part(&code, at, next - at);
            const Effect effect = effect_of(instruction);

            if (was_saved && block->isa->data_flow(instruction).sets_frame)
                return true;
            if (effect.stack_change)
                was_saved = effect.source.kind != OPERAND_CONSTANT;
        }
    }
    return false;
}

static void follow(DataFlow step, bool framed, Writes *writes, LoopDataFlow *loop)
{
    if (step.slot_base == BASE_STACK_POINTER || (framed && step.slot_base == BASE_FRAME_POINTER)) {
        loop->spills += step.writes_slot;
        loop->reloads += step.reads_slot;
    }
    loop->conversions += step.converts;
    loop->pauses |= step.pauses;
    loop->indirect += (step.vector_addressing & writes->indices) != 0;
    writes->indices = step.loads_index ? writes->indices | step.replaced : writes->indices & ~step.replaced;
    if (step.vector_target == NO_REGISTER)
        return;
    writes->has_legacy |= step.is_legacy;
    writes->has_newer |= !step.is_legacy;
    loop->fused += step.is_fused;
    if (step.accumulates)
        writes->additions[step.vector_target]++;
    else
        writes->overwritten |= 1U << step.vector_target;
}

LoopDataFlow *loops_data_flow(const FlowGraph *graph, const LoopForest *forest)
{
    LoopDataFlow *loops = g_new0(LoopDataFlow, forest->loop_count);
    g_autofree Writes *writes = g_new0(Writes, forest->loop_count);
    const bool framed = forest->loop_count > 0 && has_frame(graph);
    Work work;

    for (int i = 0; i < graph->block_count; i++) {
        const Block *block = &graph->blocks[i];
        const Code code = block_code(block);
        const int loop = forest->block_loops[i];

        for (uint64_t at = block->address, next = at; loop != NO_LOOP && work_next(block, &next, &work);
             at = next) {
            loops[loop].arithmetic += work.sp_flops || work.dp_flops;
            follow(block->isa->data_flow(code_part(&code, at, next - at)), framed, &writes[loop],
                   &loops[loop]);
        }
    }
    for (int loop = 0; loop < forest->loop_count; loop++) {
        loops[loop].is_legacy = writes[loop].has_legacy && !writes[loop].has_newer;
        for (int i = 0; i < VECTOR_REGISTERS; i++)
            if (!(writes[loop].overwritten >> i & 1)) {
                loops[loop].additions += writes[loop].additions[i];
                loops[loop].chain = MAX(loops[loop].chain, writes[loop].additions[i]);
            }
    }
    return loops;
}

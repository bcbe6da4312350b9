/* A forward dataflow analysis. The entry starts with the frame that a call makes, any other way in starts
 * with nothing known, and a block keeps what all the paths to it agree on.
 *
 * A symbol may also name code that no call enters, such as a thread's first function or the shared end of
 * several others. So a function gets rules only if some path returns with all restored, and none contradicts.
 */
#include "count/synthesize_cfi.h"

#include "count/native/frame.h"

typedef struct {
    Frame frame; /* at its start */
    Footprint footprint;
    bool is_reached, is_pending;
} BlockState;

typedef struct {
    const FlowGraph *graph;
    BlockState *states;
    int *pending;
    int pending_count;
} Analysis;

/* ---- Frames ---- */

static void arrive(Analysis *analysis, int block, const Frame *frame)
{
    BlockState *state = &analysis->states[block];

    if (!state->is_reached) {
        const Code code = block_code(&analysis->graph->blocks[block]);

        *state = (BlockState){*frame, frame_footprint(&code), .is_reached = true};
    } else if (!frame_meet(&state->frame, frame) || state->is_pending) {
        return;
    }
    state->is_pending = true;
    analysis->pending[analysis->pending_count++] = block;
}

static void propagate(Analysis *analysis)
{
    while (analysis->pending_count > 0) {
        const int index = analysis->pending[--analysis->pending_count];
        const Block *block = &analysis->graph->blocks[index];
        const Code code = block_code(block);
        BlockState *state = &analysis->states[index];
        Frame frame = state->frame;

        state->is_pending = false;
        if (frame_is_affected(&frame, state->footprint))
            for (uint64_t address = block->address; address < block->end;)
                frame_step(&frame, &code, &address, NULL);
        for (int i = 0; i < block->successor_count; i++)
            arrive(analysis, block->successors[i], &frame);
    }
}

/* ---- Other ways in ---- */

static bool is_cold(const FlowGraph *graph, int block)
{
    return graph->blocks[block].address - graph->function->address >= graph->function->size;
}

/* Padding belongs to the block that it runs into. */
static uint64_t start_of(const FlowGraph *graph, int block)
{
    const bool follows = block > 0 && is_cold(graph, block - 1) == is_cold(graph, block);

    return follows ? graph->blocks[block - 1].end : graph->blocks[block].address;
}

static bool has_use(const FlowGraph *graph, int block, const Entrances *entrances, Use use)
{
    const uint64_t start = start_of(graph, block) + (block == graph->entry), end = graph->blocks[block].end;

    return entrances_any(entrances, use, start, end);
}

/* The cases of the function's own jump tables are among the guesses. */
static void enter_sideways(Analysis *analysis, const Entrances *entrances)
{
    const FlowGraph *graph = analysis->graph;

    for (int i = 0; i < graph->block_count; i++)
        if (has_use(graph, i, entrances, USE_CALLED) || has_use(graph, i, entrances, USE_ENTERED) ||
            has_use(graph, i, entrances, USE_TAKEN) ||
            (!analysis->states[i].is_reached && has_use(graph, i, entrances, USE_GUESSED)))
            arrive(analysis, i, &(Frame){0});
}

/* ---- Rules ---- */

static void add_rule(GArray *rules, uint64_t address, PlanRule rule)
{
    const PlanRule last = rules->len > 0 ? g_array_index(rules, PlanRule, rules->len - 1) : (PlanRule){0};

    rule.address = last.address;
    if (memcmp(&rule, &last, sizeof rule) != 0) {
        rule.address = (uint32_t)address;
        g_array_append_val(rules, rule);
    }
}

/* Returns a bit for each FrameEvent that occurs. */
static unsigned add_block(GArray *rules, const Analysis *analysis, int index)
{
    const FlowGraph *graph = analysis->graph;
    const Code code = block_code(&graph->blocks[index]);
    Frame frame = analysis->states[index].frame;
    const bool varies = frame_is_affected(&frame, analysis->states[index].footprint);
    uint64_t from = start_of(graph, index), address = code.address;
    unsigned events = 0;

    do {
        PlanRule rule;

        events |= 1u << frame_step(&frame, &code, &address, &rule);
        add_rule(rules, from, rule);
        from = address;
    } while (varies && address < graph->blocks[index].end);
    if (index + 1 == graph->block_count || is_cold(graph, index) != is_cold(graph, index + 1))
        add_rule(rules, graph->blocks[index].end, (PlanRule){0});
    return events;
}

GArray *synthesize_cfi(const FlowGraph *graph, const Entrances *entrances)
{
    if (graph->entry == NO_BLOCK || graph->unresolved_jumps > 0)
        return NULL;

    g_autofree BlockState *states = g_new0(BlockState, graph->block_count);
    g_autofree int *pending = g_new(int, graph->block_count);
    g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(PlanRule));
    Analysis analysis = {graph, states, pending};
    const Frame first = frame_at_entry();
    unsigned events = 0;

    arrive(&analysis, graph->entry, &first);
    propagate(&analysis);
    enter_sideways(&analysis, entrances);
    propagate(&analysis);
    for (int i = 0; i < graph->block_count; i++)
        events |= add_block(rules, &analysis, i);
    return events & 1u << FRAME_RETURNS && !(events & 1u << FRAME_CONTRADICTS) ? g_steal_pointer(&rules)
                                                                               : NULL;
}

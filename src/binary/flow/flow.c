/* A graph is made in three passes: listing.c decodes the function and follows its direct jumps, indirect.c
 * follows the others, and this file cuts the result into blocks. */
#include "binary/flow/flow.h"

#include "base/sorted.h"
#include "binary/flow/indirect.h"
#include "binary/private.h"

/* Fills in the block of each step, NO_BLOCK for padding, and returns the number of blocks. */
static int number_blocks(const Listing *listing, int *block_of)
{
    int count = 0;

    for (int i = 0; i < listing->step_count; i++) {
        bool fallen_into = i > 0 && block_of[i - 1] != NO_BLOCK && listing->steps[i - 1].falls;

        if (listing_is_entered(listing, i))
            block_of[i] = count++;
        else if (fallen_into)
            block_of[i] = listing->steps[i - 1].ending == BLOCK_FALLS ? count - 1 : count++;
        else
            block_of[i] = listing->steps[i].instruction.kind == INSTRUCTION_PADDING ? NO_BLOCK : count++;
    }
    return count;
}

/* Ends BLOCK with the step LAST, and writes its successors to SUCCESSORS. */
static void end_block(Block *block, const Listing *listing, int last, const int *block_of, int *successors)
{
    const Step *step = &listing->steps[last];

    block->end = step->instruction.end;
    block->ending = step->ending;
    block->is_closed = step->is_closed && step->ending == BLOCK_SWITCHES;
    block->successors = successors;
    if (step->falls)
        successors[block->successor_count++] = block_of[last + 1];
    for (int i = step->first_out; i != NO_EDGE; i = listing_edge(listing, i)->next_out)
        successors[block->successor_count++] = block_of[listing_edge(listing, i)->to];
}

static void cut_blocks(FlowGraph *graph, const Listing *listing)
{
    g_autofree int *block_of = g_new0(int, listing->step_count);
    size_t count = (size_t)number_blocks(listing, block_of);

    /* The lists of successors follow the blocks in one allocation. */
    graph->blocks = g_malloc(count * sizeof(Block) + (count + listing->edges->len) * sizeof(int));
    graph->block_count = (int)count;
    graph->entry = block_of[listing->entry];

    int *successors = (int *)(graph->blocks + count);
    for (int i = 0; i < listing->step_count; i++) {
        const Step *step = &listing->steps[i];

        if (block_of[i] == NO_BLOCK)
            continue;

        Block *block = &graph->blocks[block_of[i]];
        if (i == 0 || block_of[i - 1] != block_of[i])
            *block = (Block){step->instruction.address, .bytes = step->bytes, .thrower = step->thrower,
                             .is_landing_pad = step->is_landing_pad, .isa = listing->binary->image->isa};
        if (i + 1 == listing->step_count || block_of[i + 1] != block_of[i]) {
            end_block(block, listing, i, block_of, successors);
            successors += block->successor_count;
            graph->unresolved_jumps += block->ending == BLOCK_UNRESOLVED;
        }
    }
}

FlowGraph *flow_graph_new(Binary *binary, const BinaryFunction *function)
{
    FlowGraph *graph = g_new0(FlowGraph, 1);
    g_autoptr(Listing) listing = listing_new(binary, function);

    graph->function = function;
    graph->entry = NO_BLOCK;
    if (listing->entry != NO_STEP) {
        indirect_jumps_follow(listing);
        cut_blocks(graph, listing);
    }
    return graph;
}

void flow_graph_free(FlowGraph *graph)
{
    if (!graph)
        return;
    g_free(graph->blocks);
    g_free(graph);
}

int flow_block_at(const FlowGraph *graph, uint64_t address)
{
    int index = SORTED_UP_TO(graph->blocks, graph->block_count, end, address);

    return index < graph->block_count && graph->blocks[index].address <= address ? index : NO_BLOCK;
}

void flow_reach(const FlowGraph *graph, int from, bool *reached)
{
    if (from == NO_BLOCK || reached[from])
        return;

    g_autofree int *pending = g_new(int, graph->block_count);
    int count = 0;

    reached[from] = true;
    pending[count++] = from;
    while (count > 0) {
        const Block *block = &graph->blocks[pending[--count]];

        for (int i = 0; i < block->successor_count; i++) {
            if (!reached[block->successors[i]]) {
                reached[block->successors[i]] = true;
                pending[count++] = block->successors[i];
            }
        }
    }
}

bool flow_goes_backward(const FlowGraph *graph)
{
    for (int i = 0; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            if (graph->blocks[i].successors[j] <= i)
                return true;
    return false;
}

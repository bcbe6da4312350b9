/* The control-flow graph of one function, from its machine code. */
#pragma once

#include "binary/binary.h"
#include "binary/code.h"

enum { NO_BLOCK = -1 };

typedef struct {
    const BinaryFunction *function;
    Block *blocks; /* by address, those of its cold part included; without padding */
    int block_count;
    int entry; /* it need not reach every block */
    int unresolved_jumps;
} FlowGraph;

/* Never fails: a function whose first bytes are no instruction has no blocks. */
FlowGraph *flow_graph_new(Binary *binary, const BinaryFunction *function);
void flow_graph_free(FlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, flow_graph_free)

/* The block that holds ADDRESS, or NO_BLOCK. */
int flow_block_at(const FlowGraph *graph, uint64_t address);

/* Sets REACHED, an array by block, for FROM and all that it leads to, except through blocks that are set. */
void flow_reach(const FlowGraph *graph, int from, bool *reached);

/* Whether an edge leads to the same block or an earlier one, as one of every cycle does. */
bool flow_goes_backward(const FlowGraph *graph);

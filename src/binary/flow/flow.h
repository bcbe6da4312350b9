/* The control-flow graph of one function, from its machine code. */
#pragma once

#include "binary/binary.h"

enum { NO_BLOCK = -1 };

typedef enum {
    BLOCK_FALLS,    /* into the next block, which something else leads to as well */
    BLOCK_JUMPS,    /* within the function */
    BLOCK_BRANCHES, /* on a condition. It has one successor if the other way is a tail call */
    BLOCK_SWITCHES, /* through a jump table or by a computed goto; successors may be too many, not too few */
    BLOCK_LEAVES,   /* by a return or a tail call */
    BLOCK_STOPS,    /* at a trap, a call that never returns, or bytes that are no instruction */
    BLOCK_UNRESOLVED, /* by a jump whose targets are not all known; the successors are those that are */
} BlockEnd;

/* Instructions that are entered only at the first. A call that may return does not end a block. */
typedef struct {
    uint64_t address, end;
    const uint8_t *bytes;
    BlockEnd ending;
    bool is_landing_pad; /* the unwinder enters here. No edge leads to it on that account */
    int successor_count; /* each once */
    const int *successors;
    bool is_closed; /* it switches by tables of a known size, whose entries all lead to its successors */
    const struct InstructionSet *isa; /* NULL stands for the host's */
    uint64_t thrower;                 /* of a landing pad: an address in a call that throws to it */
} Block;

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

/* Stretches of machine code, and basic blocks. */
#pragma once

#include "binary/function.h"

typedef struct InstructionSet InstructionSet;

/* Machine code, and its address in the file. */
typedef struct {
    uint64_t address, size;
    const uint8_t *bytes;
    const InstructionSet *isa; /* NULL stands for the host's */
} Code;

/* The SIZE bytes of CODE from ADDRESS on. */
static inline Code code_part(const Code *code, uint64_t address, uint64_t size)
{
    return (Code){address, size, code->bytes + (address - code->address), code->isa};
}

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
    const InstructionSet *isa; /* NULL stands for the host's */
    uint64_t thrower;          /* of a landing pad: an address in a call that throws to it */
} Block;

static inline Code block_code(const Block *block)
{
    return (Code){block->address, block->end - block->address, block->bytes, block->isa};
}

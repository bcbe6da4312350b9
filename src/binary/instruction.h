/* Instructions, reduced to where they lead. Internal to this layer. */
#pragma once

#include "binary/code.h"

typedef enum {
    INSTRUCTION_OTHER,
    INSTRUCTION_INVALID, /* one byte that begins no instruction */
    INSTRUCTION_PADDING, /* a no-op, a breakpoint or zeros, as between functions */
    INSTRUCTION_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH, /* a conditional jump */
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
    INSTRUCTION_TAKE_ADDRESS, /* puts TARGET in a register */
} InstructionKind;

typedef struct {
    uint64_t address, end;
    InstructionKind kind;
    uint64_t target; /* the address that the instruction itself names, or 0 */
    uint64_t slot;   /* the fixed address from which a call or a jump loads its target, or 0 */
} Instruction;

/* Decodes the first instruction of CODE, and removes it. Returns false if CODE is empty. */
bool instruction_next(Code *code, Instruction *instruction);

/* Removes the padding at the start of CODE. */
void instruction_skip_padding(Code *code);

/* Decodes the instruction that ends where CODE does, if there is one. CODE begins with an instruction. */
bool instruction_last(Code code, Instruction *instruction);

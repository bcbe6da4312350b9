/* What this layer asks of an architecture's instructions. The folder of each defines one InstructionSet, and
 * every Image, Code and Block points to that of its file. Internal to this layer. */
#pragma once

#include "arch/architecture.h"
#include "binary/effect.h"
#include "binary/instruction.h"
#include "binary/work.h"

struct Image;

typedef struct {
    uint64_t value;  /* an address of code */
    int position;    /* among the arguments, from 0 */
    uint64_t callee; /* the call's target, or the slot that holds it */
    uint64_t call;   /* its address; it may be a tail call */
} CodeArgument;

/* Where the values of an instruction come from and go. Sets of general registers have a bit for each. */
typedef struct {
    int vector_target; /* the floating-point or vector register that it writes, below 32; or NO_REGISTER */
    bool accumulates;  /* it adds to what that holds */
    bool is_fused;     /* a multiply-add */
    bool is_legacy;    /* in an encoding that newer CPUs have replaced with a wider one */
    uint32_t
        vector_addressing; /* the registers in an address, if it also has such a register as an operand */
    uint32_t replaced;     /* the general register that it moves a value to */
    bool loads_index;      /* that value is an element of an array */
    bool pauses;           /* the hint that a loop spins */
    bool converts;         /* between integers and floating point, or between precisions */
    BaseRole slot_base;    /* what an operand at a fixed offset in memory is relative to */
    bool reads_slot, writes_slot;
    bool sets_frame; /* it copies the stack pointer to the frame pointer */
} DataFlow;

/* Members without a comment are behind the functions of like names in the headers above. */
struct InstructionSet {
    unsigned longest_instruction; /* in bytes */

    /* Decodes the first instruction of CODE, which is not empty. Returns its size, which is 1 at least. */
    uint64_t (*decode)(const Code *code, Instruction *instruction);

    /* Whether CODE has a jump, with or without a condition, to an address from START up to END. Only the long
     * jumps count that an assembler uses between sections. */
    bool (*jumps_between)(Code code, uint64_t start, uint64_t end);

    /* The stub of a procedure linkage table, as SECTION is, that holds JUMP: a jump through a slot. The size
     * is an upper bound, since the next stub may begin sooner. */
    Code (*plt_stub)(const Code *section, const Instruction *jump);
    Effect (*effect)(Code instruction);

    /* The work of the instruction at *ADDRESS, which is advanced. It is valid until the thread's next call.
     */
    const Work *(*take_work)(const Block *block, uint64_t *address);
    Purpose (*purpose)(const Block *block, uint64_t address);
    DataFlow (*data_flow)(Code instruction);
    char *(*disassemble)(Binary *binary, const Block *block, uint64_t address);

    /* Appends to SITES, of uint64_t, the addresses in CODE at which a call or a jump may lead to one of
     * CALLEES, the sorted spans of functions and of GOT slots. A few may be no instruction. */
    void (*find_calls)(const Code *code, const GArray *callees, GArray *sites);

    /* The addresses of IMAGE's code that FUNCTION passes in registers: an array of CodeArgument. */
    GArray *(*arguments_of_calls)(const struct Image *image, Code function);
};

const InstructionSet *instruction_set_of(const Architecture *architecture);

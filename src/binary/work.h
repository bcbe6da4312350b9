/* What instructions do, in terms that hold for any architecture, and how they are written. */
#pragma once

#include "binary/code.h"

/* Of one execution. FLOPs follow the convention of docs/tables.md. */
typedef struct {
    int instructions;
    int sp_flops, dp_flops;
    int sp_vector_flops, dp_vector_flops; /* the parts of those in vector instructions */
    int loads, stores;
    int loaded_bytes, stored_bytes;
    int vector_bits; /* the widest vector that is computed on; 0 if all is scalar */
    int divisions, square_roots;
    int calls;
    int gathers; /* and scatters */
    int repeats; /* instructions that move as many elements as a register says. The bytes are of one */
    int unknown; /* instructions that are newer than the decoder. Their work is missing from the other figures
                  */
} Work;

Work work_of_block(const Block *block);

/* Adds PART to SUM. */
void work_add(Work *sum, const Work *part);

/* Takes the instruction at *ADDRESS in BLOCK: advances *ADDRESS and fills in WORK, which may be NULL. Returns
 * false at the block's end. */
bool work_next(const Block *block, uint64_t *address, Work *work);

/* Tells the compiler's own bookkeeping from what a statement asked for. */
typedef enum {
    PURPOSE_SHUFFLE, /* copies a register, reloads or spills one, makes a constant or an address, jumps or
                        pads */
    PURPOSE_STORE,   /* writes to memory other than a slot of the stack */
    PURPOSE_OTHER,
} Purpose;

/* Of the instruction at ADDRESS in BLOCK. */
Purpose instruction_purpose(const Block *block, uint64_t address);

/* The instruction at ADDRESS in BLOCK, as objdump writes it, with the names of its targets. The caller frees
 * it. */
char *disassemble(Binary *binary, const Block *block, uint64_t address);

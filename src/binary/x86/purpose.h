/* Tells the compiler's own bookkeeping from what a statement asked for. Internal to this layer. */
#pragma once

#include "binary/flow/flow.h"

typedef enum {
    PURPOSE_SHUFFLE, /* copies a register, reloads or spills one, makes a constant or an address, jumps or
                        pads */
    PURPOSE_STORE,   /* writes to memory other than a slot of the stack */
    PURPOSE_OTHER,
} Purpose;

/* Of the instruction at ADDRESS in BLOCK. */
Purpose instruction_purpose(const Block *block, uint64_t address);

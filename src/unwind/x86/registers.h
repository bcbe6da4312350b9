/* The registers of x86-64, numbered as DWARF numbers them, and what its calling convention says of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    UNWIND_FP = 6,
    UNWIND_SP = 7,
    UNWIND_PC = 16,
    UNWIND_REGISTER_COUNT = 17,
    UNWIND_CALLEE_SAVED_COUNT = 6,
    UNWIND_RETURN_OFFSET = -8, /* where a call leaves its return address, from the caller's stack pointer */
};

/* rbx, rbp and r12 to r15. */
static const uint8_t unwind_callee_saved[UNWIND_CALLEE_SAVED_COUNT] = {3, UNWIND_FP, 12, 13, 14, 15};

typedef struct {
    uint64_t value[UNWIND_REGISTER_COUNT];
    bool interrupted; /* the pc is an instruction about to run, and not a return address */
} UnwindRegisters;

/* The registers of the code that a signal interrupted. */
void unwind_registers_from_context(UnwindRegisters *registers, const ucontext_t *context);

/* The host's registers, numbered as DWARF numbers them. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "arch/host.h"

typedef struct {
    uint64_t value[UNWIND_REGISTER_COUNT];
    bool interrupted; /* the pc is an instruction about to run, and not a return address */
} UnwindRegisters;

/* The registers of the code that a signal interrupted. */
void unwind_registers_from_context(UnwindRegisters *registers, const ucontext_t *context);

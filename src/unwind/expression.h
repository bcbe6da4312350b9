/* The DWARF expressions of unwind data: PLT entries, realigned stacks and signal trampolines have them. */
#pragma once

#include "format/cursor.h"
#include "unwind/memory.h"
#include "unwind/registers.h"

/* Evaluates CODE on a stack that holds *FIRST, or nothing if FIRST is NULL. Returns false for an operation
 * that unwind data may not hold, unreadable memory, a stack deeper than 16 or a run longer than 1,000 steps.
 */
bool expression_evaluate(Cursor code, const uint64_t *first, const UnwindRegisters *registers,
                         UnwindMemory *memory, uint64_t *result);

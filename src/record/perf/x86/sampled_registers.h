/* The registers in a perf_event sample of x86-64. */
#pragma once

#include <asm/perf_regs.h>

#include "format/cursor.h"
#include "unwind/registers.h"

/* All that the unwinder knows: ax to ip, and r8 to r15. */
enum { SAMPLED_REGISTERS = ((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8 };

static inline UnwindRegisters sampled_registers_read(Cursor *sample)
{
    /* DWARF's numbers for ax, bx, cx, dx, si, di, bp, sp, ip and the rest, which is the kernel's order. */
    static const uint8_t numbers[UNWIND_REGISTER_COUNT] = {
        0, 3, 2, 1, 4, 5, UNWIND_FP, UNWIND_SP, UNWIND_PC, 8, 9, 10, 11, 12, 13, 14, 15};
    UnwindRegisters registers = {.interrupted = true};

    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.value[numbers[i]] = cursor_uint(sample, sizeof(uint64_t));
    return registers;
}

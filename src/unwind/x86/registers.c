#include "unwind/registers.h"

void unwind_registers_from_context(UnwindRegisters *registers, const ucontext_t *context)
{
    static const uint8_t slots[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };

    for (unsigned i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers->value[i] = (uint64_t)context->uc_mcontext.gregs[slots[i]];
    registers->interrupted = true;
}

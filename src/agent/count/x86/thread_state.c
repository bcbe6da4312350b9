#include "agent/count/x86/thread_state.h"

#include <string.h>

#include "agent/count/copies.h"
#include "agent/count/counters.h"
#include "agent/kernel.h"

uint64_t thread_state_registers(const ucontext_t *context, gregset_t registers)
{
    uint64_t address = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    PlaceState state;

    memcpy(registers, context->uc_mcontext.gregs, sizeof(gregset_t));
    if (copies_original(address, &address, &state) && state != PLACE_SAME && counters_spill())
        registers[REG_RAX] = (greg_t)*counters_spill();
    registers[REG_RIP] = (greg_t)address;
    return address;
}

/* Where FXSAVE leaves room for software, the kernel says whether an XSAVE area goes on, and how far. */
size_t thread_state_extended(const ucontext_t *context, void *bytes, size_t capacity)
{
    const struct _libc_fpstate *state = context->uc_mcontext.fpregs;

    if (!state)
        return 0;

    const struct _fpx_sw_bytes *note = (const struct _fpx_sw_bytes *)(state + 1) - 1;
    const size_t size = note->magic1 == FP_XSTATE_MAGIC1 ? note->extended_size : sizeof *state;

    if (size > capacity)
        return 0;
    memcpy(bytes, state, size);
    return size;
}

uint64_t thread_state_pointer(void)
{
    uint64_t base = 0;

    KERNEL(arch_prctl, ARCH_GET_FS, &base);
    return base;
}

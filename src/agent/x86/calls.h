/* System calls and signal frames on x86-64. Only agent/kernel.h includes this. */
#pragma once

#include <asm/prctl.h>
#include <linux/audit.h>

#define KERNEL_AUDIT_ARCH AUDIT_ARCH_X86_64
#define KERNEL_VDSO_CLOCK "__vdso_clock_gettime"
#define KERNEL_VDSO_CPU "__vdso_getcpu"

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* The calling thread's %gs, through which counting copies reach its counters. */
static inline void *kernel_counter_base(void)
{
    void *base = NULL;

    KERNEL(arch_prctl, ARCH_GET_GS, &base);
    return base;
}

static inline bool kernel_set_counter_base(void *base)
{
    return KERNEL(arch_prctl, ARCH_SET_GS, base) == 0;
}

static inline bool kernel_call_sets_counter_base(long number, long first_argument)
{
    return number == __NR_arch_prctl && (int)first_argument == ARCH_SET_GS;
}

/* Whether the function with this __builtin_frame_address was called by the kernel, or by tail calls from such
 * a one. */
static inline bool kernel_is_caller(const void *frame_address, const ucontext_t *context)
{
    return (const char *)frame_address + 2 * sizeof(void *) == (const char *)context;
}

static inline uint64_t kernel_stack_pointer(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RSP];
}

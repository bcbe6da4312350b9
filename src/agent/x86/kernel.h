/* The kernel's interface on x86-64: system calls and signal actions, without libc. */
#pragma once

#include <asm/prctl.h>
#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { KERNEL_PAGE_SIZE = 4096, KERNEL_ELF_MACHINE = EM_X86_64, KERNEL_RED_ZONE = 128, KERNEL_CALLS = 512 };

#define KERNEL_AUDIT_ARCH AUDIT_ARCH_X86_64
#define KERNEL_VDSO_CLOCK "__vdso_clock_gettime"
#define KERNEL_VDSO_CPU "__vdso_getcpu"

/* KERNEL(name, arguments…) returns the system call's result, or minus the error number. It leaves errno alone
 * and is no cancellation point. It fails without a call where a sandbox forbids that one, or all. Each use
 * adds its number to the section kernel_calls, which so lists all that a sandbox must allow (see sandbox.c).
 */
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(name, a, b, c, d, e, f, ...)                                                        \
    ({                                                                                                    \
        static volatile uint16_t listed_call __attribute__((section("kernel_calls"))) = __NR_##name;      \
        kernel_is_off_limits || kernel_forbids[__NR_##name]                                               \
            ? -EPERM                                                                                      \
            : kernel_call(listed_call, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)); \
    })

/* The same for a call that the program has asked for. It is made whatever a sandbox will say to it. */
#define KERNEL_FOR_PROGRAM(...) KERNEL_FOR_PROGRAM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_FOR_PROGRAM_PADDED(name, a, b, c, d, e, f, ...) \
    kernel_call(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

__attribute__((visibility("hidden"))) extern volatile bool kernel_is_off_limits, kernel_forbids[KERNEL_CALLS];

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

typedef uint64_t KernelSignalSet;
typedef void KernelHandler(int number, siginfo_t *info, void *context);

enum { KERNEL_HAS_RESTORER = 0x04000000 }; /* a flag that every handler needs */

/* The argument of rt_sigaction, which is not libc's struct sigaction. */
typedef struct {
    KernelHandler *handler;
    unsigned long flags;
    void (*restorer)(void);
    KernelSignalSet mask;
} KernelSignalAction;

/* Installs HANDLER, to run on the alternate stack with every signal blocked. */
void kernel_handle_signal(int number, KernelHandler *handler);

/* From a handler that the kernel has called with INFO and CONTEXT: copies the signal frame, which ends at
 * END, to below TOP, and goes on in HANDLER as if the kernel had put it there. Signals must be blocked. */
_Noreturn void kernel_move_signal_frame(int number, siginfo_t *info, ucontext_t *context, const char *end,
                                        uint64_t top, KernelHandler *handler);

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

/* Equal for two signals between which no instruction ran, and seldom otherwise. */
uint64_t kernel_hash_registers(const ucontext_t *context);

typedef enum { KERNEL_SETS_ACTIONS = 1, KERNEL_SETS_FILTER = 2 } KernelCalls;

/* Which of those the `syscall` instructions in CODE make, by the constants that are loaded in the
 * KERNEL_CALL_SETUP bytes before each. */
enum { KERNEL_CALL_SETUP = 96 };
KernelCalls kernel_calls_in(const uint8_t *code, size_t size);

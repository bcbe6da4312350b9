/* The kernel's interface: system calls and signal actions, without libc. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch/host.h"

/* Only the first use, as the agent starts, calls libc: the handler must not. */
#define KERNEL_PAGE_SIZE kernel_page_size()
uint64_t kernel_page_size(void);

enum { KERNEL_CALLS = 512 };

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

/* kernel_call, and what else is inline and differs by architecture. It uses the macros above. */
#include "agent/native/calls.h"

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

/* Equal for two signals between which no instruction ran, and seldom otherwise. */
uint64_t kernel_hash_registers(const ucontext_t *context);

/* Whether the signal came on the way back from a system call. */
bool kernel_was_in_call(const ucontext_t *context);

typedef enum { KERNEL_SETS_ACTIONS = 1, KERNEL_SETS_FILTER = 2 } KernelCalls;

/* Which of those the system call instructions in CODE make, by the constants that are loaded in the
 * KERNEL_CALL_SETUP bytes before each. */
enum { KERNEL_CALL_SETUP = 96 };
KernelCalls kernel_calls_in(const uint8_t *code, size_t size);

/* Sharing a signal with libc.
 *
 * Any ordinary signal would need every call that blocks, awaits or resets signals to be imitated. libc
 * already does that for the one with which it spreads setuid over all threads. It sends its own with tgkill,
 * so the two uses are told apart by si_code; and while libc's handler is installed, that ignores ours. */
#include "agent/signals.h"

#include <dlfcn.h>
#include <sched.h>

#include "agent/count/copies.h"
#include "agent/count/handlers.h"
#include "agent/count/mappings.h"
#include "agent/count/native/signal_context.h"
#include "agent/sandbox.h"
#include "agent/store.h"
#include "agent/system.h"

typedef long RawCall(long number, long a, long b, long c, long d, long e, long f);

static void (*sample_handler)(const ucontext_t *, bool);
static KernelHandler *libc_handler;
static RawCall *next_syscall;

void signals_find_originals(void)
{
    next_syscall = dlsym(RTLD_NEXT, "syscall");
}

/* ---- The signal ---- */

static void on_signal(int number, siginfo_t *info, void *context)
{
    KernelHandler *libc = __atomic_load_n(&libc_handler, __ATOMIC_ACQUIRE);

    if (info->si_code != SI_TKILL)
        sample_handler(context, info->si_code == SI_TIMER);
    else if (libc)
        libc(number, info, context);
    signal_context_leave_abandoned(context);
}

void signals_reclaim(void)
{
    KernelSignalAction current = {0};

    KERNEL(rt_sigaction, SAMPLING_SIGNAL, NULL, &current, sizeof current.mask);
    if (current.handler == on_signal)
        return;
    if ((uintptr_t)current.handler > (uintptr_t)SIG_IGN)
        __atomic_store_n(&libc_handler, current.handler, __ATOMIC_RELEASE);
    kernel_handle_signal(SAMPLING_SIGNAL, on_signal);
}

void signals_start(void (*on_sample)(const ucontext_t *, bool))
{
    sample_handler = on_sample;
    signals_reclaim();
}

/* The kernel refuses any other, and must be the one to say so. */
static bool is_valid_request(long action, long mask_size)
{
    return mask_size == sizeof(KernelSignalSet) &&
           (!action || (system_is_readable((uint64_t)action) &&
                        system_is_readable((uint64_t)action + offsetof(KernelSignalAction, mask))));
}

/* Or anything else that runs in this memory beside the caller. The arguments of clone3 begin with the flags.
 */
static bool starts_thread(long number, long argument)
{
    long flags = number == SYS_clone ? argument : 0;

    if (number == SYS_clone3 && system_is_readable((uint64_t)argument))
        flags = *(const long *)argument;
    return (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
}

/* Launchers that want every signal at its default go around libc for the ones that it reserves. The default
 * of ours is to kill, so that request alone becomes a question. */
INTERPOSED RawCall interposed_syscall __asm__("syscall");

long interposed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_rt_sigaction && (int)a == SAMPLING_SIGNAL && store_is_ours())
        b = 0;
    if (number == SYS_rt_sigaction && handlers_are_started() && is_valid_request(b, d))
        return system_libc_result(
            handlers_exchange((int)a, (const KernelSignalAction *)b, (KernelSignalAction *)c));
    if (kernel_call_sets_counter_base(number, a))
        copies_give_up(PLAN_USES_BASE);
    if (starts_thread(number, a))
        copies_give_up(PLAN_CLONES);
    mappings_before_call(__builtin_return_address(0), number, a, b, c, d, e, f);
    sandbox_note_call(number, a, b, c);
    if (!next_syscall)
        signals_find_originals();
    return next_syscall(number, a, b, c, d, e, f);
}

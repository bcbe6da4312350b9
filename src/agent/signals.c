/* Sharing a signal with libc, and alternate stacks with the program.
 *
 * Any ordinary signal would need every call that blocks, awaits or resets signals to be imitated. libc
 * already does that for the one with which it spreads setuid over all threads. It sends its own with tgkill,
 * so the two uses are told apart by si_code; and while libc's handler is installed, that ignores ours.
 *
 * A signal frame takes 3 kB or more, which a small thread stack or a coroutine may not have to spare. So each
 * thread gets an alternate stack. A thread has only one, and the program's takes the place of ours. */
#include "agent/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/count/copies.h"
#include "agent/count/handlers.h"
#include "agent/store.h"
#include "agent/system.h"

enum {
    AUXV_SIGNAL_FRAME_SIZE = 51, /* AT_MINSIGSTKSZ, from Linux 5.14 */
    USUAL_FRAME_SIZE = 3632,     /* with AVX-512 */
    HANDLER_STACK_SIZE = 4096,
    SMALLEST_VALID_STACK = 2048,
};

typedef long RawCall(long number, long a, long b, long c, long d, long e, long f);

static void (*sample_handler)(const ucontext_t *, bool);
static KernelHandler *libc_handler;
static __thread SignalStacks *thread_stacks;
static __typeof__(sigaction) *next_sigaction;
static RawCall *next_syscall;

void signals_find_originals(void)
{
    next_sigaction = dlsym(RTLD_NEXT, "sigaction");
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

/* Sets errno as libc would. */
static int libc_result(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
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
        return libc_result(handlers_exchange((int)a, (const KernelSignalAction *)b, (KernelSignalAction *)c));
    if (kernel_call_sets_counter_base(number, a))
        copies_give_up(PLAN_USES_GS);
    if (starts_thread(number, a))
        copies_give_up(PLAN_CLONES);
    if (!next_syscall)
        signals_find_originals();
    return next_syscall(number, a, b, c, d, e, f);
}

/* ---- Alternate stacks ---- */

static stack_t current_stack(void)
{
    stack_t stack = {.ss_flags = SS_DISABLE};

    KERNEL(sigaltstack, NULL, &stack);
    return stack;
}

void signals_enter_thread(SignalStacks *stacks)
{
    stacks->unused.ss_size = 0;
    thread_stacks = stacks;
    if (current_stack().ss_flags & SS_DISABLE)
        KERNEL(sigaltstack, &stacks->ours, NULL);
}

void signals_leave_thread(void)
{
    if (current_stack().ss_sp == thread_stacks->ours.ss_sp)
        KERNEL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    thread_stacks = NULL;
}

/* The kernel kills a thread whose alternate stack cannot take a signal, even one that it never asked for. */
static bool is_too_small(const stack_t *stack)
{
    size_t frame_size = getauxval(AUXV_SIGNAL_FRAME_SIZE);

    return stack->ss_size >= SMALLEST_VALID_STACK &&
           stack->ss_size < (frame_size ? frame_size : USUAL_FRAME_SIZE) + HANDLER_STACK_SIZE;
}

static long exchange_stacks(SignalStacks *stacks, const stack_t *wanted, stack_t *old)
{
    stack_t request = wanted ? *wanted : (stack_t){0}, before = {0};
    bool disables = request.ss_flags & SS_DISABLE, keeps_ours = disables || is_too_small(&request);
    long result = KERNEL(sigaltstack, keeps_ours ? &stacks->ours : wanted, &before);

    if (result != 0)
        return result;
    if (before.ss_sp == stacks->ours.ss_sp && stacks->unused.ss_size)
        before = (stack_t){stacks->unused.ss_sp, before.ss_flags, stacks->unused.ss_size};
    else if (before.ss_sp == stacks->ours.ss_sp)
        before = (stack_t){.ss_flags = SS_DISABLE};
    if (wanted)
        stacks->unused = keeps_ours && !disables ? request : (stack_t){0};
    if (old)
        *old = before;
    return 0;
}

INTERPOSED int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old)
{
    int error = errno; /* getauxval may set it */
    long result = thread_stacks && store_is_ours() ? exchange_stacks(thread_stacks, wanted, old)
                                                   : KERNEL(sigaltstack, wanted, old);

    errno = error;
    return libc_result(result);
}

/* sigaddset and sigdelset refuse our signal. */
static void set_blocks_ours(sigset_t *set, bool blocks)
{
    KernelSignalSet bits;

    memcpy(&bits, set, sizeof bits);
    bits = signals_without_ours(bits) | (blocks ? ~signals_without_ours(~(KernelSignalSet)0) : 0);
    memcpy(set, &bits, sizeof bits);
}

/* An alternate stack that was sized for one signal must not get a second on top: a handler that runs there is
 * not sampled. */
INTERPOSED int sigaction(int number, const struct sigaction *restrict wanted, struct sigaction *restrict old)
{
    struct sigaction action;

    if (!next_sigaction)
        signals_find_originals();
    if (sample_handler && wanted && wanted->sa_flags & SA_ONSTACK) {
        action = *wanted;
        set_blocks_ours(&action.sa_mask, true);
        wanted = &action;
    }

    int result = next_sigaction(number, wanted, old);

    if (sample_handler && result == 0 && old && old->sa_flags & SA_ONSTACK)
        set_blocks_ours(&old->sa_mask, false);
    return result;
}

/* Sharing alternate signal stacks with the program.
 *
 * A signal frame takes 3 kB or more, which a small thread stack or a coroutine may not have to spare. So each
 * thread gets an alternate stack. A thread has only one, and the program's takes the place of ours.
 *
 * While ours is in place, the kernel starts the program's SA_ONSTACK handlers on it too. So those are entered
 * through a wrapper, which moves the signal frame to the stack that it would have had without the agent. */
#include "agent/sampling/signal_stacks.h"

#include <string.h>
#include <sys/auxv.h>

#include "agent/system.h"

enum {
    AUXV_SIGNAL_FRAME_SIZE = 51, /* AT_MINSIGSTKSZ, from Linux 5.14 */
    USUAL_FRAME_SIZE = 3632,     /* with 32 vector registers of 512 bits */
    HANDLER_STACK_SIZE = 4096,
    SMALLEST_VALID_STACK = 2048,
};

static __thread SignalStacks *thread_stacks;
static __thread KernelSignalSet mask_before_move;
static KernelHandler *handlers[NSIG]; /* those with SA_ONSTACK. One outlasts its action, for a late signal */
static long owner;                    /* the process whose memory this is */

void signal_stacks_start(void)
{
    owner = KERNEL(getpid);
}

/* Not in a child of vfork. */
static bool may_change_state(void)
{
    return owner && (kernel_is_off_limits || owner == KERNEL(getpid));
}

/* ---- Stacks ---- */

static stack_t current_stack(void)
{
    stack_t stack = {.ss_flags = SS_DISABLE};

    KERNEL(sigaltstack, NULL, &stack);
    return stack;
}

static bool lies_in(const stack_t *stack, uint64_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

void signal_stacks_enter_thread(SignalStacks *stacks, stack_t ordinary)
{
    stacks->ordinary = ordinary;
    stacks->unused.ss_size = 0;
    thread_stacks = stacks;
    if (current_stack().ss_flags & SS_DISABLE)
        KERNEL(sigaltstack, &stacks->ours, NULL);
}

void signal_stacks_leave_thread(void)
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
    const bool is_on_unused = lies_in(&stacks->unused, (uintptr_t)__builtin_frame_address(0));

    if (wanted && is_on_unused)
        return -EPERM;

    stack_t request = wanted ? *wanted : (stack_t){0}, before = {0};
    bool disables = request.ss_flags & SS_DISABLE, keeps_ours = disables || is_too_small(&request);
    long result = KERNEL_FOR_PROGRAM(sigaltstack, keeps_ours ? &stacks->ours : wanted, &before);

    if (result != 0)
        return result;
    if (before.ss_sp == stacks->ours.ss_sp && stacks->unused.ss_size)
        before = (stack_t){stacks->unused.ss_sp, is_on_unused ? SS_ONSTACK : before.ss_flags,
                           stacks->unused.ss_size};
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
    long result = thread_stacks && may_change_state() ? exchange_stacks(thread_stacks, wanted, old)
                                                      : KERNEL_FOR_PROGRAM(sigaltstack, wanted, old);

    errno = error;
    return (int)system_libc_result(result);
}

/* ---- Handlers ---- */

/* Go asks the kernel itself, finds our stack and relies on it: a goroutine's has no room for a handler. It is
 * known by its handler for SIGURG, with which it preempts. */
static bool may_be_goroutine(const SignalStacks *stacks, uint64_t sp)
{
    return handlers[SIGURG] && !lies_in(&stacks->ordinary, sp);
}

/* Where the signal frame, of SIZE bytes, would end without the agent; 0 if it is to stay where it is. */
static uint64_t proper_top(const SignalStacks *stacks, const ucontext_t *context, size_t size)
{
    const uint64_t sp = kernel_stack_pointer(context);

    if (!lies_in(&stacks->ours, (uintptr_t)context) || lies_in(&stacks->ours, sp))
        return 0;
    if (!stacks->unused.ss_size)
        return may_be_goroutine(stacks, sp) ? 0 : sp - RED_ZONE;

    const uint64_t low = (uintptr_t)stacks->unused.ss_sp;
    const uint64_t top = lies_in(&stacks->unused, sp) ? sp - RED_ZONE : low + stacks->unused.ss_size;

    return top > low + size + RED_ZONE ? top : 0;
}

/* Our stack is free again, so this handler can be sampled. */
static void run_moved_handler(int number, siginfo_t *info, void *context)
{
    system_restore_signals(signals_without_ours(mask_before_move));
    __atomic_load_n(&handlers[number], __ATOMIC_ACQUIRE)(number, info, context); /* a tail call */
}

/* Both ways out are jumps, so that backtraces are as without the agent. */
static void enter_handler(int number, siginfo_t *info, void *context)
{
    SignalStacks *stacks = thread_stacks;

    /* Otherwise a sanitizer calls it, or a handler that the program has put in its place. */
    if (stacks && kernel_is_caller(__builtin_frame_address(0), context)) {
        const char *end = (char *)stacks->ours.ss_sp + stacks->ours.ss_size;
        const uint64_t top = proper_top(stacks, context, (uintptr_t)end - (uintptr_t)context);

        if (top) {
            mask_before_move = system_block_signals();
            kernel_move_signal_frame(number, info, context, end, top, run_moved_handler);
        }
        stacks->interrupted = kernel_hash_registers(context);
    }
    __atomic_load_n(&handlers[number], __ATOMIC_ACQUIRE)(number, info, context);
}

bool signal_stacks_delayed(SignalStacks *stacks, const ucontext_t *context)
{
    const uint64_t interrupted = stacks->interrupted;

    stacks->interrupted = 0;
    return interrupted && interrupted == kernel_hash_registers(context);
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
    __typeof__(sigaction) *next_sigaction = ORIGINAL(sigaction);

    if (!owner || number <= 0 || number >= NSIG)
        return next_sigaction(number, wanted, old);

    KernelHandler *before = handlers[number];
    struct sigaction action;

    if (wanted && wanted->sa_flags & SA_ONSTACK) {
        action = *wanted;
        wanted = &action;
        set_blocks_ours(&action.sa_mask, true);
        if ((uintptr_t)action.sa_handler > (uintptr_t)SIG_IGN && action.sa_sigaction != enter_handler &&
            may_change_state()) {
            __atomic_store_n(&handlers[number], action.sa_sigaction, __ATOMIC_RELEASE);
            action.sa_sigaction = enter_handler;
        }
    }

    const int result = next_sigaction(number, wanted, old);

    if (result == 0 && old && old->sa_flags & SA_ONSTACK)
        set_blocks_ours(&old->sa_mask, false);
    if (result == 0 && old && old->sa_sigaction == enter_handler)
        old->sa_sigaction = before;
    return result;
}

static sighandler_t unwrapped(int number, sighandler_t handler)
{
    return (void *)handler == (void *)enter_handler ? (sighandler_t)(void *)handlers[number] : handler;
}

INTERPOSED sighandler_t signal(int number, sighandler_t handler)
{
    return unwrapped(number, ORIGINAL(signal)(number, handler));
}

/* What `signal` stands for in strict C. */
INTERPOSED sighandler_t strict_signal(int number, sighandler_t handler) __asm__("__sysv_signal");

sighandler_t strict_signal(int number, sighandler_t handler)
{
    return unwrapped(number, ORIGINAL(__sysv_signal)(number, handler));
}

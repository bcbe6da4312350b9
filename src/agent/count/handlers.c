/* Standing between the kernel and the program's signal handlers.
 *
 * The kernel is given enter_handler in the place of each. That translates the interrupted context to the
 * original code and jumps to the program's handler, which returns into signal_context_return. So a backtrace
 * has as many frames as ever, and a handler that leaves by longjmp or a throw leaves nothing of ours behind.
 * It returns by way of libc's restorer, which is patched to lead there, so that the signal's frame has its
 * usual address too.
 *
 * sigaction, signal, sigset and libc's own handlers all end in __libc_sigaction, which is replaced. There is
 * no lock: it is called between fork and exec, and from handlers. */
#include "agent/count/handlers.h"

#include <errno.h>
#include <string.h>

#include "agent/count/native/signal_context.h"
#include "agent/loader/modules.h"
#include "agent/sampling/signals.h"
#include "agent/store.h"
#include "agent/system.h"

/* What the program asked for, and the kernel was not told. It outlasts a change to SIG_DFL or SIG_IGN, for
 * the sake of a signal that is already on its way. */
typedef struct {
    KernelHandler *handler;
    void (*restorer)(void);
    bool wants_info;
} Handler;

enum { CANCEL_SIGNAL = 32, SPARE_SIGNAL = NSIG - 1, RESTORER_SIZE = 9 };

static Handler handlers[NSIG];
static void (*libc_restorer)(void);
static bool is_restorer_patched;

static void translate(int number, siginfo_t *info, void *context, bool has_libc_restorer)
{
    if (has_libc_restorer && is_restorer_patched && signal_context_may_redirect())
        *signal_context_return_slot(context) = (void *)libc_restorer;
    signal_context_translate(number, info, context);
}

static void enter_handler(int number, siginfo_t *info, void *context)
{
    /* A program that went around libc may have found this function, and call it from a handler of its own. */
    if (__builtin_return_address(0) == (void *)signal_context_return)
        translate(number, info, context, handlers[number].restorer == libc_restorer);
    __atomic_load_n(&handlers[number].handler, __ATOMIC_ACQUIRE)(number, info, context); /* a tail call */
}

/* A child of vfork has actions of its own, but its parent's memory to note them in. So the kernel keeps its
 * handler for us, in the place of the restorer. */
static void enter_unnoted_handler(int number, siginfo_t *info, void *context)
{
    KernelHandler *handler = (KernelHandler *)*signal_context_return_slot(context);

    *signal_context_return_slot(context) = (void *)signal_context_return;
    translate(number, info, context, true);
    handler(number, info, context); /* a tail call */
}

static bool needs_wrapping(int number, const KernelSignalAction *action)
{
    return number != SAMPLING_SIGNAL && (uintptr_t)action->handler > (uintptr_t)SIG_IGN &&
           action->handler != enter_handler && action->handler != enter_unnoted_handler &&
           action->flags & KERNEL_HAS_RESTORER;
}

/* Notes ACTION, and returns the one for the kernel. Whichever handler a signal then finds gets its siginfo.
 */
static KernelSignalAction stand_in(Handler *noted, const KernelSignalAction *action)
{
    noted->restorer = action->restorer;
    noted->wants_info = action->flags & SA_SIGINFO;
    __atomic_store_n(&noted->handler, action->handler, __ATOMIC_RELEASE);
    return (KernelSignalAction){enter_handler, action->flags | SA_SIGINFO, signal_context_return,
                                action->mask};
}

static void reveal(const Handler *noted, KernelSignalAction *action)
{
    if (action->handler == enter_unnoted_handler)
        *action = (KernelSignalAction){(KernelHandler *)(void *)action->restorer, action->flags,
                                       libc_restorer, action->mask};
    if (action->restorer != signal_context_return)
        return;
    if (action->handler == enter_handler) /* unless SA_RESETHAND has done its work */
        action->handler = noted->handler;
    if (!noted->wants_info)
        action->flags &= ~(unsigned long)SA_SIGINFO;
    action->restorer = noted->restorer;
}

long handlers_exchange(int number, const KernelSignalAction *wanted, KernelSignalAction *old)
{
    if (number <= 0 || number >= NSIG)
        return -EINVAL;

    const Handler before = handlers[number];
    KernelSignalAction ours;

    if (wanted && needs_wrapping(number, wanted) && store_is_ours()) {
        ours = stand_in(&handlers[number], wanted);
        wanted = &ours;
    } else if (wanted && needs_wrapping(number, wanted) && signal_context_may_redirect()) {
        ours = (KernelSignalAction){enter_unnoted_handler, wanted->flags, (void (*)(void))wanted->handler,
                                    wanted->mask};
        wanted = &ours;
    }

    long result = KERNEL_FOR_PROGRAM(rt_sigaction, number, wanted, old, sizeof(KernelSignalSet));

    if (result == 0 && old)
        reveal(&before, old);
    return result;
}

static int on_libc_sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    KernelSignalAction action, before = {0};

    if (wanted) {
        action = (KernelSignalAction){.handler = wanted->sa_sigaction,
                                      .flags = (unsigned)wanted->sa_flags | KERNEL_HAS_RESTORER,
                                      .restorer = libc_restorer};
        memcpy(&action.mask, &wanted->sa_mask, sizeof action.mask);
    }

    long result = handlers_exchange(number, wanted ? &action : NULL, old ? &before : NULL);

    if (result == 0 && old) {
        old->sa_sigaction = before.handler;
        old->sa_flags = (int)before.flags;
        old->sa_restorer = before.restorer;
        memcpy(&old->sa_mask, &before.mask, sizeof before.mask);
    }
    return (int)system_libc_result(result);
}

static int on_public_sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    bool is_reserved = number == CANCEL_SIGNAL || number == SAMPLING_SIGNAL;

    return on_libc_sigaction(is_reserved ? 0 : number, wanted, old);
}

/* libc does not export its restorer, but shows it in any action that it installs. */
static void learn_restorer(__typeof__(sigaction) *libc_sigaction)
{
    static const struct sigaction standard = {.sa_handler = SIG_DFL};
    KernelSignalAction saved = {0}, shown = {0};

    KERNEL(rt_sigaction, SPARE_SIGNAL, NULL, &saved, sizeof saved.mask);
    libc_sigaction(SPARE_SIGNAL, &standard, NULL);
    KERNEL(rt_sigaction, SPARE_SIGNAL, &saved, &shown, sizeof saved.mask);
    libc_restorer = shown.restorer;
}

/* A sanitizer may have started before the agent. */
static void adopt_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        KernelSignalAction action = {0};

        if (handlers_exchange(number, NULL, &action) == 0 && needs_wrapping(number, &action))
            handlers_exchange(number, &action, NULL);
    }
}

/* Before glibc 2.34 the inner function is hidden, and libc and libpthread each have the outer one. */
static bool replace_public_functions(void)
{
    for (uint32_t i = 0; modules_at(i); i++) {
        Function function = loaded_function(&modules_at(i)->loaded, "__sigaction");

        if (function.start && !patch_replace(function, (void *)on_public_sigaction))
            return false;
    }
    return true;
}

bool handlers_start(void)
{
    Function inner = modules_libc_function("__libc_sigaction"), outer = modules_libc_function("sigaction");

    if (outer.start)
        learn_restorer(outer.start);
    if (!libc_restorer)
        return false;
    is_restorer_patched =
        patch_replace((Function){(void *)libc_restorer, RESTORER_SIZE}, (void *)signal_context_return);
    adopt_handlers();
    return inner.start ? patch_replace(inner, (void *)on_libc_sigaction) : replace_public_functions();
}

bool handlers_are_started(void)
{
    return libc_restorer;
}

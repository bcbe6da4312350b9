/* Sharing a signal with libc.
 *
 * Any ordinary signal would need every call that blocks, awaits or resets signals to be imitated. libc
 * already does that for the one with which it spreads setuid over all threads. It sends its own with tgkill,
 * so the two uses are told apart by si_code; and while libc's handler is installed, that ignores ours. */
#include "agent/sampling/signals.h"

static void (*sample_handler)(ucontext_t *, bool);
static KernelHandler *libc_handler;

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

void signals_start(void (*on_sample)(ucontext_t *, bool))
{
    sample_handler = on_sample;
    signals_reclaim();
}

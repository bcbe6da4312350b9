#include "record/signals.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/parallel.h"

static const int CRASHES[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};

static struct {
    pid_t pid; /* 0 without a guard. Our forks inherit the handler, and must not act on it */
    void (*on_crash)(int number);
    sigset_t inherited_mask;
    struct sigaction inherited[G_N_ELEMENTS(CRASHES)];
    siginfo_t kept[NSIG];
    int is_kept[NSIG]; /* atomic */
} guard;

bool signal_is_from_keyboard(const siginfo_t *signal)
{
    const int number = signal->si_signo;

    return signal->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP ||
                                            number == SIGTTIN || number == SIGTTOU || number == SIGWINCH);
}

static bool is_from_a_process(const siginfo_t *signal)
{
    return signal->si_code == SI_USER || signal->si_code == SI_QUEUE || signal->si_code == SI_TKILL;
}

/* The kernel sends SIGPIPE and SIGXFSZ in the writer's name. */
bool signal_is_ours(const siginfo_t *signal)
{
    return is_from_a_process(signal) ? signal->si_pid == getpid()
                                     : signal->si_signo == SIGCHLD || signal->si_signo == SIGXCPU;
}

GThread *signals_start_deaf_thread(const char *name, GThreadFunc body, void *data, GError **error)
{
    sigset_t all, inherited;

    sigfillset(&all);
    signals_leave_out_crashes(&all);
    pthread_sigmask(SIG_SETMASK, &all, &inherited);

    GThread *thread = parallel_start_thread(name, body, data, error);

    pthread_sigmask(SIG_SETMASK, &inherited, NULL);
    return thread;
}

/* The guard */

static _Thread_local volatile uintptr_t forgiven_page_size; /* or 0 */

void signals_forgive_truncation(void)
{
    forgiven_page_size = (uintptr_t)getpagesize();
}

static bool replace_lost_page(const siginfo_t *signal)
{
    const uintptr_t size = forgiven_page_size;

    return size && signal->si_signo == SIGBUS && signal->si_code == BUS_ADRERR &&
           mmap((void *)((uintptr_t)signal->si_addr & -size), size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_crash_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (getpid() != guard.pid) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (is_from_a_process(info) && info->si_pid != guard.pid) {
        guard.kept[number] = *info;
        g_atomic_int_set(&guard.is_kept[number], true);
        syscall(SYS_tgkill, guard.pid, guard.pid, SIGCHLD);
    } else if (!replace_lost_page(info)) {
        guard.on_crash(number);
    }
}

void signals_guard(void (*on_crash)(int number))
{
    static char stack[64 * 1024]; /* the first thread's cannot grow once the address space is used up */
    struct sigaction action = {.sa_sigaction = on_crash_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigset_t mask;

    guard.pid = getpid();
    guard.on_crash = on_crash;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        sigaction(CRASHES[i], &action, &guard.inherited[i]);
    sigprocmask(SIG_SETMASK, NULL, &guard.inherited_mask);
    mask = guard.inherited_mask;
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    signals_leave_out_crashes(&mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

void signals_unguard(void)
{
    if (!guard.pid)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        sigaction(CRASHES[i], &guard.inherited[i], NULL);
    sigprocmask(SIG_SETMASK, &guard.inherited_mask, NULL);
}

void signals_leave_out_crashes(sigset_t *set)
{
    for (size_t i = 0; guard.pid && i < G_N_ELEMENTS(CRASHES); i++)
        sigdelset(set, CRASHES[i]);
}

bool signals_take_kept(siginfo_t *signal)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++) {
        if (g_atomic_int_compare_and_exchange(&guard.is_kept[CRASHES[i]], true, false)) {
            *signal = guard.kept[CRASHES[i]];
            return true;
        }
    }
    return false;
}

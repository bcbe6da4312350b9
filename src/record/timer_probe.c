/* With CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which is usual since Linux 5.9, an expired CPU timer raises its
 * signal on the way back to user mode. Without it the tick does so, inside whatever system call is running:
 * poll then fails with EINTR, and before Linux 4.19 a long fork starts again for ever. Vendors backport, so
 * the version says little.
 *
 * A read of /dev/zero shows which it is: it computes in the kernel, and stops short once a signal is pending.
 */
#include "record/timer_probe.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"

enum { PIECE_SIZE = 16 * 1024, PIECES = 1024, READS_BETWEEN_CHECKS = 8, PROBE_SIGNAL = SIGVTALRM };

/* Long enough to be back from the call that sets the timer. */
enum { DELAY_NS = 20 * 1000 };

/* The calling thread's clocks, as the kernel numbers them. */
enum { USER_TIME_CLOCK = -3, TICKED_TIME_CLOCK = -4 };

/* A timer on user time may lag behind: where the kernel accounts at each system call (nohz_full), it is the
 * next tick that finds it expired. So that one must stay harmless through several ticks. */
enum { TICKS_OF_PATIENCE = 3 };

static volatile sig_atomic_t has_fired, had_read;
static volatile char piece[PIECE_SIZE];

static void on_timer(int number)
{
    (void)number;
    had_read = !piece[0];
    has_fired = true;
}

/* Whether a timer on CLOCK that is due at the next tick cuts a read of ZEROS short. One that cannot be had
 * does not. */
static bool interrupts_calls(clockid_t clock, int zeros)
{
    static const struct itimerspec at_once = {.it_value.tv_nsec = DELAY_NS};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = PROBE_SIGNAL};
    g_autofree struct iovec *pieces = g_new(struct iovec, PIECES);
    struct timespec tick = {0};
    timer_t timer;

    for (int i = 0; i < PIECES; i++)
        pieces[i] = (struct iovec){(char *)piece, PIECE_SIZE};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (clock_getres(TICKED_TIME_CLOCK, &tick) != 0 || timer_create(clock, &event, &timer) != 0)
        return false;

    const int64_t end_ns = clock_ns(TICKED_TIME_CLOCK) + TICKS_OF_PATIENCE * tick.tv_nsec;
    bool is_cut = false, is_settled = false;

    while (!is_settled && clock_ns(TICKED_TIME_CLOCK) < end_ns) {
        has_fired = had_read = false;
        piece[0] = 1;
        timer_settime(timer, 0, &at_once, NULL);

        /* Only a signal that comes during a read shows anything, and it may come just before. */
        for (int i = 0; !has_fired && i < READS_BETWEEN_CHECKS; i++) {
            is_cut = readv(zeros, pieces, PIECES) < (ssize_t)PIECES * PIECE_SIZE && has_fired;
            piece[0] = 1;
            is_settled = is_cut || had_read;
        }
    }
    timer_delete(timer);
    return is_cut;
}

TraceTimer timer_probe(void)
{
    const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    struct sigaction action_before;
    sigset_t probe, mask_before;

    if (zeros < 0)
        return TRACE_TIMER_USER_TIME;
    sigemptyset(&probe);
    sigaddset(&probe, PROBE_SIGNAL);
    sigaction(PROBE_SIGNAL, &(struct sigaction){.sa_handler = on_timer}, &action_before);
    pthread_sigmask(SIG_UNBLOCK, &probe, &mask_before);

    const TraceTimer timer = !interrupts_calls(CLOCK_THREAD_CPUTIME_ID, zeros) ? TRACE_TIMER_ALL_TIME
                             : !interrupts_calls(USER_TIME_CLOCK, zeros)       ? TRACE_TIMER_USER_TIME
                                                                               : TRACE_TIMER_NONE;

    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    sigaction(PROBE_SIGNAL, &action_before, NULL);
    close(zeros);
    return timer;
}

/* The event counts the thread's CPU time, and fires only in user mode: that needs no privilege, and no system
 * call ever sees EINTR.
 *
 * It stops at each signal until the handler asks for the next. Left to run while the signal is blocked, it
 * would fill the queue, and the kernel would then send SIGIO, which kills. */
#include "agent/sampling/perf_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "agent/sampling/signals.h"
#include "agent/system.h"

/* Each event needs one place in the user's queue of signals. */
static bool has_room_for_signals(void)
{
    return system_limit(RLIMIT_SIGPENDING) >= SYSTEM_DESCRIPTORS_END;
}

static long direct_signal(long descriptor)
{
    const struct f_owner_ex owner = {F_OWNER_TID, (pid_t)KERNEL(gettid)};
    long result = KERNEL(fcntl, descriptor, F_SETOWN_EX, &owner);

    if (result == 0)
        result = KERNEL(fcntl, descriptor, F_SETSIG, SAMPLING_SIGNAL);
    return result == 0 ? KERNEL(fcntl, descriptor, F_SETFL, O_ASYNC) : result;
}

long perf_timer_open(PerfTimer *perf_timer, uint32_t period_us)
{
    const struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_us * 1000,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    long descriptor =
        has_room_for_signals() ? KERNEL(perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) : -EAGAIN;

    *perf_timer = (PerfTimer){0};
    if (descriptor >= 0)
        descriptor = system_move_descriptor(descriptor);
    if (descriptor < 0)
        return descriptor;
    perf_timer->descriptor = (int)descriptor;

    long result = KERNEL(ioctl, descriptor, PERF_EVENT_IOC_ID, &perf_timer->id);

    if (result == 0)
        result = direct_signal(descriptor);
    if (result == 0) {
        perf_timer_repeat(perf_timer);
    } else {
        KERNEL(close, descriptor);
        *perf_timer = (PerfTimer){0};
    }
    return result;
}

bool perf_timer_is_open(const PerfTimer *perf_timer)
{
    uint64_t id = 0;

    return perf_timer->id && KERNEL(ioctl, perf_timer->descriptor, PERF_EVENT_IOC_ID, &id) == 0 &&
           id == perf_timer->id;
}

void perf_timer_repeat(const PerfTimer *perf_timer)
{
    KERNEL(ioctl, perf_timer->descriptor, PERF_EVENT_IOC_REFRESH, 1);
}

void perf_timer_close(PerfTimer *perf_timer)
{
    /* A child's copy of the descriptor would keep it going. */
    if (perf_timer_is_open(perf_timer))
        KERNEL(ioctl, perf_timer->descriptor, PERF_EVENT_IOC_DISABLE, 0);
    perf_timer_forget(perf_timer);
}

void perf_timer_forget(PerfTimer *perf_timer)
{
    if (perf_timer_is_open(perf_timer))
        KERNEL(close, perf_timer->descriptor);
    *perf_timer = (PerfTimer){0};
}

/* The event counts the thread's CPU time, and fires only in user mode: that needs no privilege, and no system
 * call ever sees EINTR.
 *
 * It stops at each signal until the handler asks for the next. Left to run while the signal is blocked, it
 * would fill the queue, and the kernel would then send SIGIO, which kills. */
#include "agent/pulse.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "agent/signals.h"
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

long pulse_open(Pulse *pulse, uint32_t period_us)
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

    *pulse = (Pulse){0};
    if (descriptor >= 0)
        descriptor = system_move_descriptor(descriptor);
    if (descriptor < 0)
        return descriptor;
    pulse->descriptor = (int)descriptor;

    long result = KERNEL(ioctl, descriptor, PERF_EVENT_IOC_ID, &pulse->id);

    if (result == 0)
        result = direct_signal(descriptor);
    if (result == 0) {
        pulse_repeat(pulse);
    } else {
        KERNEL(close, descriptor);
        *pulse = (Pulse){0};
    }
    return result;
}

bool pulse_is_open(const Pulse *pulse)
{
    uint64_t id = 0;

    return pulse->id && KERNEL(ioctl, pulse->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == pulse->id;
}

void pulse_repeat(const Pulse *pulse)
{
    KERNEL(ioctl, pulse->descriptor, PERF_EVENT_IOC_REFRESH, 1);
}

void pulse_close(Pulse *pulse)
{
    /* A child's copy of the descriptor would keep it going. */
    if (pulse_is_open(pulse))
        KERNEL(ioctl, pulse->descriptor, PERF_EVENT_IOC_DISABLE, 0);
    pulse_forget(pulse);
}

void pulse_forget(Pulse *pulse)
{
    if (pulse_is_open(pulse))
        KERNEL(close, pulse->descriptor);
    *pulse = (Pulse){0};
}

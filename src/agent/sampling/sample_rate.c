/* Above the tick's rate, a perf timer samples user mode, and the ticks go on sampling the kernel. Below it,
 * and in a trace that nears its bound, samples are dropped at random and the others reweighted. */
#include "agent/sampling/sample_rate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/process/environment.h"
#include "agent/sampling/signals.h"
#include "agent/store.h"
#include "agent/system.h"
#include "format/text.h"

/* ---- A perf_event that raises the signal in one thread, more often than the tick could ----
 *
 * The event counts the thread's CPU time, and fires only in user mode: that needs no privilege, and no system
 * call ever sees EINTR.
 *
 * It stops at each signal until the handler asks for the next. Left to run while the signal is blocked, it
 * would fill the queue, and the kernel would then send SIGIO, which kills. */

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

/* After a signal, asks for the next. */
static void perf_timer_repeat(const PerfTimer *perf_timer)
{
    KERNEL(ioctl, perf_timer->descriptor, PERF_EVENT_IOC_REFRESH, 1);
}

/* Asks for one signal after PERIOD_US of CPU time. Returns 0 or minus the error number. */
static long perf_timer_open(PerfTimer *perf_timer, uint32_t period_us)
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

/* False too if the program has closed its descriptor. */
static bool perf_timer_is_open(const PerfTimer *perf_timer)
{
    uint64_t id = 0;

    return perf_timer->id && KERNEL(ioctl, perf_timer->descriptor, PERF_EVENT_IOC_ID, &id) == 0 &&
           id == perf_timer->id;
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

/* ---- The rate ---- */

/* Once samples fill a quarter of the bound, each further 32nd of it halves the rate. Three quarters last
 * for 8,000 times as long as the first; the rest is for other records, and the unused ends of chunks. */
enum { STEPS_IN_BOUND = 32, STEPS_AT_FULL_RATE = 8 };

static uint32_t wanted_period_us; /* 0 for the tick's */
static uint64_t max_size;         /* 0 for no bound */

void sample_rate_start(void)
{
    const uint64_t rate = environment_setting(TRACE_SETTING_RATE);

    wanted_period_us = rate && rate <= TRACE_MAX_RATE ? (uint32_t)(1000000 / rate) : 0;
    max_size = environment_setting(TRACE_SETTING_MAX_SIZE);
}

static void note_refusal(long error)
{
    static bool noted;
    const bool is_crowded = error == -EMFILE || error == -ENFILE;
    char message[160];

    text_format(message, sizeof message,
                is_crowded ? "--rate found too few descriptors, so some threads were sampled at %lu Hz"
                           : "--rate needs perf_event, which the kernel refused: the rate reached is %lu Hz",
                1000000UL / store_header()->tick_us);
    store_note_problem_once(
        &noted, message,
        is_crowded
            ? "raise ulimit -n: a quarter of it serves threads, up to 1,024"
            : "set kernel.perf_event_paranoid to 2 or less and ulimit -i to 4096 or more; in a container, "
              "allow perf_event_open");
}

void sample_rate_enter_thread(SampleRate *rate)
{
    TraceHeader *header = store_header();
    const bool needs_perf_timer = wanted_period_us && wanted_period_us < header->tick_us;
    const long result = needs_perf_timer ? perf_timer_open(&rate->perf_timer, wanted_period_us) : 0;

    rate->random = system_clock_ns(CLOCK_MONOTONIC);
    if (result < 0)
        note_refusal(result);
    else if (wanted_period_us)
        header->period_us = wanted_period_us;
}

static uint32_t halvings(void)
{
    TraceHeader *header = store_header();
    const uint64_t step = max_size / STEPS_IN_BOUND;
    const uint64_t steps = step ? __atomic_load_n(&header->sample_bytes, __ATOMIC_RELAXED) / step : 0;

    if (steps < STEPS_AT_FULL_RATE)
        return 0;

    const uint64_t count = steps - STEPS_AT_FULL_RATE + 1;

    return header->halvings = count < TRACE_MAX_HALVINGS ? (uint32_t)count : TRACE_MAX_HALVINGS;
}

/* A weight below PERIOD_US becomes that or nothing, at random, so that its mean is kept. Taking every nth
 * signal instead could fall in step with the program, and adding up weights would give one stack another's
 * time. */
static bool survives(SampleRate *rate, TraceSample *sample, uint64_t period_us)
{
    const uint64_t weight_us = sample->user_us + sample->kernel_us;

    if (weight_us >= period_us)
        return true;
    rate->random = rate->random * 6364136223846793005 + 1442695040888963407; /* Knuth's generator */
    if ((uint64_t)((unsigned __int128)rate->random * period_us >> 64) >= weight_us)
        return false;
    sample->kernel_us = sample->kernel_us * period_us / weight_us;
    sample->user_us = period_us - sample->kernel_us;
    return true;
}

/* The program may have closed the descriptor. Until it is open again, the ticks stand for user mode too. */
static bool keep_perf_timer_going(SampleRate *rate)
{
    if (!rate->perf_timer.id || perf_timer_is_open(&rate->perf_timer))
        return rate->perf_timer.id;
    perf_timer_open(&rate->perf_timer, wanted_period_us);
    return false;
}

bool sample_rate_weigh(SampleRate *rate, bool is_tick, TraceSample *sample)
{
    const TraceHeader *header = store_header();
    const uint64_t period_us = (uint64_t)header->period_us << halvings();

    if (!is_tick) {
        sample->user_us = header->period_us;
        sample->kernel_us = 0;
    } else if (keep_perf_timer_going(rate)) {
        sample->user_us = 0;
    } else if (period_us <= header->tick_us) {
        return true;
    }
    return survives(rate, sample, period_us);
}

void sample_rate_continue(SampleRate *rate, bool is_tick, size_t size)
{
    if (max_size)
        __atomic_fetch_add(&store_header()->sample_bytes, size, __ATOMIC_RELAXED);
    if (!is_tick && perf_timer_is_open(&rate->perf_timer))
        perf_timer_repeat(&rate->perf_timer);
}

/* One timer on each thread's CPU clock, and the sample that its signal takes.
 *
 * The kernel looks at such timers once a tick, and only in a thread that is running. So a sleeping thread is
 * never woken, and no permission is needed.
 *
 * Since Linux 5.9 the signal is raised on the way back to user mode. Older kernels raise it in the tick
 * itself, where it cuts a system call short. There the timer is on user time, which no tick in the kernel
 * advances. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "agent/process/environment.h"
#include "agent/sampling/sample_rate.h"
#include "agent/system.h"
#include "agent/window.h"

enum {
    TIMER_INTERVAL_NS = 20 * 1000, /* far below any tick, so that every tick finds the timer expired */
    SAMPLES_BETWEEN_NAME_CHECKS = 64,
    BLOCKED_AFTER_TICKS = 12,
    HANDLER_PATIENCE_MS = 1000,
    /* The loader's own user time is far below these. */
    LOADING_BASE_US = 20 * 1000,
    LOADING_US_PER_RELOCATION = 2,
};

typedef struct {
    int timer; /* the kernel's number for it, or -1 */
    bool in_handler;
    SampleRate rate;
    uint64_t signals;
    uint64_t all_ticks_us, user_ticks_us; /* at the last tick's signal */
} ThreadSampler;

extern Collector sampler_collector;

static TraceTimer timer_kind;

static ThreadSampler *sampler_of(const Thread *thread)
{
    return thread_state(thread, &sampler_collector);
}

/* ---- A sample ---- */

/* A system call delays the signal, and many ticks may pass in it. The weights say how many, and in which
 * mode. A perf timer leaves them for the tick's own signal. */
static void weigh(Thread *thread, bool is_tick, TraceSample *sample)
{
    ThreadSampler *own = sampler_of(thread);
    uint64_t user_us = system_thread_clock_us(0, CLOCK_USER_TICKS),
             all_us = system_thread_clock_us(0, CLOCK_ALL_TICKS);
    uint64_t passed_us = all_us - own->all_ticks_us;

    sample->user_us = user_us - own->user_ticks_us;
    sample->kernel_us = passed_us > sample->user_us ? passed_us - sample->user_us : 0;
    sample->cpu_us = stopwatch_read(&thread->cpu, system_thread_clock_us(0, CLOCK_EXACT));
    if (is_tick) {
        own->user_ticks_us = user_us;
        own->all_ticks_us = all_us;
    }
}

static bool was_renamed(const Thread *thread)
{
    char name[THREAD_NAME_SIZE] = "";

    KERNEL(prctl, PR_GET_NAME, name);
    return strcmp(name, thread->name) != 0;
}

static TraceRecord new_sample(Thread *thread, bool is_tick)
{
    TraceRecord record = {.tag = TRACE_SAMPLE,
                          .sample = {.time_us = store_now_us(), .cpu = system_current_cpu()}};

    weigh(thread, is_tick, &record.sample);
    return record;
}

/* Returns the bytes that it took. */
static size_t write_sample(Thread *thread, const TraceRecord *record)
{
    const uint64_t before = stream_used(&thread->stream);

    if (!stream_append(&thread->stream, record))
        __atomic_fetch_add(&store_header()->lost_samples, 1, __ATOMIC_RELAXED);
    return stream_used(&thread->stream) - before;
}

/* With a timer on user time, the ticks in the kernel belong to calls that have long returned. */
static void leave_out_kernel_time(Thread *thread, TraceSample *sample)
{
    if (timer_kind != TRACE_TIMER_USER_TIME || !sample->kernel_us)
        return;

    const uint64_t end_us = sample->cpu_us > sample->user_us ? sample->cpu_us - sample->user_us : 0;

    if (window_is_open())
        write_sample(thread, &(TraceRecord){.tag = TRACE_SAMPLE,
                                            .sample = {.time_us = sample->time_us,
                                                       .cpu_us = end_us,
                                                       .kernel_us = sample->kernel_us,
                                                       .cpu = sample->cpu}});
    sample->kernel_us = 0;
}

static void take_sample(Thread *thread, ucontext_t *context, bool is_tick)
{
    ThreadSampler *own = sampler_of(thread);
    const bool is_open = window_is_open();
    TraceRecord record = new_sample(thread, is_tick);

    if (is_tick)
        leave_out_kernel_time(thread, &record.sample);

    /* So many ticks in user mode mean that the signal was blocked. This stack says nothing about them. */
    const bool is_blind = signal_stacks_delayed(&thread->signal_stacks, context) ||
                          record.sample.user_us > (uint64_t)BLOCKED_AFTER_TICKS * store_header()->tick_us;
    const bool is_kept =
        (is_blind ? is_tick : sample_rate_weigh(&own->rate, is_tick, &record.sample)) && is_open;

    if (is_kept && !is_blind)
        walk_stack(&thread->walker, context, &record.sample);

    const size_t size = is_kept ? write_sample(thread, &record) : 0;

    COLLECTORS_CALL(sample, thread, &(Sample){context, &record.sample, size > 0});
    if (own->signals++ % SAMPLES_BETWEEN_NAME_CHECKS == 0 && was_renamed(thread))
        threads_write_own_state(thread, false);
    store_keep_alive(record.sample.time_us);
    sample_rate_continue(&own->rate, is_tick, size);
}

static void on_signal(ucontext_t *context, bool is_tick)
{
    Thread *thread = threads_self();

    if (!thread || timer_kind == TRACE_TIMER_NONE)
        return;
    __atomic_store_n(&sampler_of(thread)->in_handler, true, __ATOMIC_RELAXED);
    take_sample(thread, context, is_tick);
    __atomic_store_n(&sampler_of(thread)->in_handler, false, __ATOMIC_RELAXED);
}

/* ---- Timers ---- */

static void start(const Process *process)
{
    const Module *vdso = modules_find(getauxval(AT_SYSINFO_EHDR));

    (void)process;
    if (vdso)
        system_use_vdso(loaded_function(&vdso->loaded, KERNEL_VDSO_CLOCK).start,
                        loaded_function(&vdso->loaded, KERNEL_VDSO_CPU).start);
    walk_start();
    sample_rate_start();
    timer_kind = (TraceTimer)environment_setting(TRACE_SETTING_TIMER);
    if (timer_kind == TRACE_TIMER_NONE) {
        store_mark_escape(TRACE_ESCAPE_NO_TIMER);
    } else if (timer_kind == TRACE_TIMER_USER_TIME) {
        store_note_problem(
            "time in the kernel is (unsampled): this kernel would interrupt system calls to sample it",
            "to see who spends it, use Linux 5.9 or later");
    }
    signals_start(on_signal);
}

static void note_missing_timer(void)
{
    static bool noted;

    store_note_problem_once(
        &noted, "the kernel refused a CPU timer, so some threads were not sampled",
        "raise the limit on pending signals (ulimit -i), or allow timer_create in the sandbox");
}

static void start_timers(Thread *thread)
{
    ThreadSampler *own = sampler_of(thread);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLING_SIGNAL};
    /* Expired from the start, or a thread shorter than the interval could never be sampled. */
    const struct itimerspec period = {.it_value.tv_nsec = 1, .it_interval.tv_nsec = TIMER_INTERVAL_NS};
    const ThreadClock clock = timer_kind == TRACE_TIMER_USER_TIME ? CLOCK_USER_TICKS : CLOCK_EXACT;

    own->timer = -1;
    if (timer_kind == TRACE_TIMER_NONE)
        return;

    const KernelSignalSet mask = system_block_signals();

    sample_rate_enter_thread(&own->rate);
    event._sigev_un._tid = (pid_t)thread->tid;
    if (KERNEL(timer_create, system_thread_clock(0, clock), &event, &own->timer) != 0 ||
        KERNEL(timer_settime, own->timer, 0, &period, NULL) != 0)
        note_missing_timer();
    system_restore_signals(mask);
}

static void stop_timers(Thread *thread)
{
    ThreadSampler *own = sampler_of(thread);
    const KernelSignalSet mask = system_block_signals();

    if (own->timer >= 0)
        KERNEL(timer_delete, own->timer);
    own->timer = -1;
    perf_timer_close(&own->rate.perf_timer);
    system_restore_signals(mask);
}

static void save_thread(Thread *thread)
{
    if (timer_kind == TRACE_TIMER_USER_TIME && thread == threads_self()) {
        TraceRecord record = new_sample(thread, true);

        leave_out_kernel_time(thread, &record.sample);
    }
}

static void stop(void)
{
    static const struct timespec millisecond = {.tv_nsec = 1000 * 1000};

    __atomic_store_n(&timer_kind, TRACE_TIMER_NONE, __ATOMIC_SEQ_CST);
    for (Thread *thread = threads_first(); thread; thread = thread->next) {
        for (int i = 0;
             i < HANDLER_PATIENCE_MS && __atomic_load_n(&sampler_of(thread)->in_handler, __ATOMIC_RELAXED);
             i++)
            KERNEL(nanosleep, &millisecond, NULL);
        if (__atomic_load_n(&thread->live, __ATOMIC_ACQUIRE))
            stop_timers(thread);
    }
    if (threads_first() && threads_first()->next) /* for signals that are on their way in or out */
        KERNEL(nanosleep, &millisecond, NULL);
}

/* ---- Across exec ---- */

static uint64_t hash_path(const char *path)
{
    uint64_t hash = 1;

    for (; path && *path; path++)
        hash = hash * 131 + (uint8_t)*path;
    return hash;
}

/* The kernel drops the timers at exec, and their pending signals. Ours go first all the same, for some
 * versions let one through, and the signal's default action is to kill. */
static void before_exec(const char *path)
{
    TraceHeader *header = store_header();

    header->exec_user_ticks_us = system_thread_clock_us(0, CLOCK_USER_TICKS);
    header->exec_all_ticks_us = system_thread_clock_us(0, CLOCK_ALL_TICKS);
    header->exec_path_hash = hash_path(path);
    if (threads_self())
        stop_timers(threads_self());
}

static void after_failed_exec(void)
{
    if (threads_self())
        start_timers(threads_self());
}

static uint64_t longest_loading_us(void)
{
    uint64_t bytes = 0;

    for (uint32_t i = 0; modules_at(i); i++)
        bytes += loaded_dynamic_value(modules_at(i)->loaded.dynamic, DT_RELASZ) +
                 loaded_dynamic_value(modules_at(i)->loaded.dynamic, DT_PLTRELSZ);
    return LOADING_BASE_US + bytes / sizeof(Elf64_Rela) * LOADING_US_PER_RELOCATION;
}

/* Otherwise a program without the agent ran first. Where no agent noted the exec, only the time can tell. */
static bool has_only_loaded(const TraceSample *sample)
{
    const uint64_t noted = store_header()->exec_path_hash;

    return noted ? noted == hash_path((char *)getauxval(AT_EXECFN)) : sample->user_us <= longest_loading_us();
}

/* No timer runs from an exec until the next agent starts. That gap becomes one sample, in the loader. */
static void sample_loading(Thread *thread)
{
    ThreadSampler *own = sampler_of(thread);
    const TraceHeader *header = store_header();

    /* Clocks that are behind the note are another thread's, which has since made an exec unseen. */
    if (header->exec_all_ticks_us <= system_thread_clock_us(0, CLOCK_ALL_TICKS) &&
        header->exec_user_ticks_us <= system_thread_clock_us(0, CLOCK_USER_TICKS)) {
        own->all_ticks_us = header->exec_all_ticks_us;
        own->user_ticks_us = header->exec_user_ticks_us;
    }

    TraceRecord record = new_sample(thread, true);

    if (timer_kind != TRACE_TIMER_NONE && has_only_loaded(&record.sample))
        walk_loader_entry(&thread->walker, &record.sample);
    if ((record.sample.user_us || record.sample.kernel_us) && window_is_open())
        write_sample(thread, &record);
}

/* ---- New threads ---- */

static void enter_thread(Thread *thread)
{
    static bool has_loaded;

    *sampler_of(thread) = (ThreadSampler){0};
    start_timers(thread);
    if (!has_loaded) {
        has_loaded = true;
        sample_loading(thread);
    }
}

/* The parent's other threads may have been in the handler, and will not leave it here. */
static void after_fork(void)
{
    for (Thread *thread = threads_first(); thread; thread = thread->next) {
        perf_timer_forget(&sampler_of(thread)->rate.perf_timer);
        sampler_of(thread)->in_handler = false;
    }
}

Collector sampler_collector = {
    .thread_state_size = sizeof(ThreadSampler),
    .start = start,
    .after_fork = after_fork,
    .enter_thread = enter_thread,
    .leave_thread = stop_timers,
    .save_thread = save_thread,
    .stop = stop,
    .before_exec = before_exec,
    .after_failed_exec = after_failed_exec,
};

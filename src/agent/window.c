/* The window opens and closes for all threads at once, and the thread that does it disturbs no other: it
 * stops their stopwatches and takes their counters away.
 *
 * No timer marks the times of the options, for its signal would interrupt a blocked call, and a thread of
 * ours would change what the program may do. The first thread to be sampled afterwards acts on them. Until
 * then the process has hardly run. */
#include "agent/window.h"

#include "agent/count/blocks.h"
#include "agent/process/environment.h"
#include "agent/system.h"
#include "format/scope.h"

#define NEVER UINT64_MAX

/* Times are of CLOCK_MONOTONIC. */
static struct {
    Lock lock;
    bool in_time, paused, open;
    uint64_t closes_us, due_us; /* the second is when in_time changes next */
    uint64_t switched_us;
    Stopwatch elapsed;
    Stopwatch first_cpu; /* for the first thread, which has run before */
    bool has_first;
} window = {.due_us = NEVER};

static uint64_t now_us(void)
{
    return system_clock_ns(CLOCK_MONOTONIC) / 1000;
}

static uint64_t process_cpu_us(void)
{
    return system_clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000;
}

/* ---- Switching ---- */

static void write_switch(Thread *writer, uint64_t time_us)
{
    const uint64_t origin_us = store_header()->start_monotonic_ns / 1000;

    /* Readers put these in order by their times alone. */
    window.switched_us = time_us > window.switched_us ? time_us : window.switched_us + 1;

    const TraceRecord record = {
        .tag = TRACE_PAUSE,
        .pause = {window.switched_us > origin_us ? window.switched_us - origin_us : 0, !window.open},
    };

    if (writer)
        stream_append(&writer->stream, &record);
    else
        store_note(&record);
}

static void switch_stopwatches(uint64_t time_us)
{
    stopwatch_set(&window.elapsed, window.open, time_us);
    stopwatch_set(&store_header()->measured_cpu, window.open, process_cpu_us());
    for (Thread *thread = threads_first(); thread; thread = thread->next) {
        const uint64_t cpu_us = __atomic_load_n(&thread->live, __ATOMIC_ACQUIRE)
                                    ? system_thread_clock_us(thread->tid, CLOCK_EXACT)
                                    : 0;

        if (cpu_us)
            stopwatch_set(&thread->cpu, window.open, cpu_us);
    }
}

/* Needs the window's lock and that of the blocks. Moving the counters is left out of the measured time. */
static void settle(uint64_t time_us)
{
    const bool open = window.in_time && !window.paused, is_now = !time_us;

    if (open == window.open)
        return;
    if (open)
        blocks_resume();
    __atomic_store_n(&window.open, open, __ATOMIC_RELAXED);
    time_us = is_now ? now_us() : time_us;
    switch_stopwatches(time_us);
    if (!open)
        blocks_pause();
    write_switch(threads_self(), time_us);
}

static uint32_t header_time_ms(uint64_t time_us)
{
    const uint64_t ms = (time_us - store_header()->start_monotonic_ns / 1000) / 1000 + 1;

    return ms <= UINT32_MAX ? (uint32_t)ms : 0;
}

static void announce_switches(void)
{
    const bool are_due = window.due_us != NEVER && !window.paused;

    store_header()->resume_due_ms = are_due && !window.in_time ? header_time_ms(window.due_us) : 0;
    store_header()->pause_due_ms = are_due ? header_time_ms(window.closes_us) : 0;
}

static bool is_due(uint64_t time_us)
{
    return time_us >= __atomic_load_n(&window.due_us, __ATOMIC_RELAXED);
}

/* A process may have slept through the whole window. */
static void catch_up(void)
{
    while (is_due(now_us())) {
        window.in_time = !window.in_time;
        settle(window.due_us);
        __atomic_store_n(&window.due_us, window.in_time ? window.closes_us : NEVER, __ATOMIC_RELAXED);
    }
    announce_switches();
}

static void take_locks(void)
{
    lock_acquire(&window.lock);
    lock_acquire(blocks_lock());
}

static void release_locks(void)
{
    lock_release(blocks_lock());
    lock_release(&window.lock);
}

bool window_is_open(void)
{
    /* The handler waits for nobody: the next tick tries again. */
    if (window.due_us != NEVER && is_due(now_us()) && lock_try(&window.lock)) {
        if (lock_try(blocks_lock())) {
            catch_up();
            lock_release(blocks_lock());
        }
        lock_release(&window.lock);
    }
    return __atomic_load_n(&window.open, __ATOMIC_RELAXED);
}

uint64_t window_advance(void)
{
    const uint64_t time_us = now_us();

    if (is_due(time_us) && store_is_ours()) {
        take_locks();
        catch_up();
        release_locks();
    }
    return stopwatch_read(&window.elapsed, time_us);
}

uint64_t window_elapsed_us(void)
{
    return stopwatch_read(&window.elapsed, now_us());
}

void window_set_paused(bool paused)
{
    if (!store_is_ours())
        return;
    take_locks();
    catch_up();
    window.paused = paused;
    settle(0);
    announce_switches();
    release_locks();
}

/* ---- Threads and processes ---- */

void window_admit(Thread *thread)
{
    window_advance();
    lock_acquire(&window.lock);
    thread->cpu = window.has_first ? window.first_cpu : window.open ? STOPWATCH_NEVER_STOPPED : 0;
    if (window.has_first)
        stopwatch_set(&thread->cpu, window.open, system_thread_clock_us(0, CLOCK_EXACT));
    window.has_first = false;
    __atomic_store_n(&thread->live, true, __ATOMIC_RELEASE);
    lock_release(&window.lock);
}

void window_note_exec(const Thread *thread)
{
    store_header()->exec_measured_cpu = thread ? thread->cpu : 0;
}

/* Brings a new trace, or one from before an exec, into line with the window. */
static void begin_trace(void)
{
    TraceHeader *header = store_header();
    const bool is_new = !header->measured_cpu, was_open = !trace_is_paused(header);

    window.has_first = !is_new;
    window.first_cpu = header->exec_measured_cpu;
    if (is_new)
        header->measured_cpu = window.open ? STOPWATCH_NEVER_STOPPED : -1; /* 0 would not read as paused */
    else
        stopwatch_set(&header->measured_cpu, window.open, process_cpu_us());
    if (window.open != was_open)
        write_switch(NULL, is_new ? 0 : now_us());
    announce_switches();
    store_update(TRACE_RUNNING);
}

static uint64_t from_realtime(uint64_t realtime_ns, uint64_t time_us)
{
    const uint64_t now_ns = system_clock_ns(CLOCK_REALTIME);

    return realtime_ns > now_ns ? time_us + (realtime_ns - now_ns) / 1000 : 0;
}

void window_start(void)
{
    const uint64_t time_us = now_us(), closes_ns = environment_setting(SCOPE_SETTING_CLOSES);
    const uint64_t opens_us = from_realtime(environment_setting(SCOPE_SETTING_OPENS), time_us);

    window.closes_us = closes_ns ? from_realtime(closes_ns, time_us) : NEVER;
    window.open = window.in_time = !opens_us && window.closes_us;
    window.due_us = opens_us ? opens_us : window.closes_us ? window.closes_us : NEVER;
    stopwatch_set(&window.elapsed, window.open, time_us);
    blocks_start_paused(!window.open);
    begin_trace();
}

/* Another thread may have been halfway through a switch. */
void window_after_fork(void)
{
    const uint64_t time_us = now_us();

    window.lock = *blocks_lock() = (Lock){0};
    window.switched_us = 0;
    if (is_due(time_us)) {
        window.in_time = time_us < window.closes_us;
        window.due_us = window.in_time ? window.closes_us : NEVER;
    }
    window.open = window.in_time && !window.paused;
    stopwatch_set(&window.elapsed, window.open, time_us);
    blocks_start_paused(!window.open);
    if (store_is_ours())
        begin_trace();
}

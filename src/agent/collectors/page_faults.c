/* The metric `page-faults`: the kernel's count for each thread, divided among the stacks of its samples.
 *
 * A fault is served in the kernel, and a tick that falls there is sampled at the instruction that faulted. So
 * the faults since the last such sample go to the next one, and code that stays in user mode is never blamed.
 * A system call may fault too, but it is blamed only while no instruction has lately been seen to.
 * Those that find none soon are too few to place, and go to no stack. */
#include <sys/resource.h>

#include "agent/collector.h"
#include "agent/system.h"
#include "agent/threads.h"
#include "agent/window.h"

enum { PATIENCE_PERIODS = 16 };

typedef struct {
    uint64_t faults;     /* the kernel's count when it was last read */
    uint64_t waited_us;  /* the weight of the samples since then */
    uint64_t faulted_us; /* its CPU clock at the last sample in a fault, or 0 */
} ThreadFaults;

extern Collector page_faults_collector;

static const TraceRecord DECLARATION = {
    TRACE_METRIC, .metric = {METRIC_PAGE_FAULTS, "page-faults", "", "count", 1, "page faults"}};

static void declare(void)
{
    if (store_is_ours())
        store_note(&DECLARATION);
}

static void start(const Process *process)
{
    (void)process;
    declare();
}

/* Of the calling thread, since the last call. */
static uint64_t take_new_faults(ThreadFaults *own)
{
    const uint64_t before = own->faults;
    struct rusage usage = {0};

    if (KERNEL(getrusage, RUSAGE_THREAD, &usage) == 0)
        own->faults = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
    own->waited_us = 0;
    return own->faults - before;
}

static void write_faults(Thread *thread, bool has_stack)
{
    const uint64_t faults = take_new_faults(thread_state(thread, &page_faults_collector));

    if (faults && window_is_open())
        stream_append(&thread->stream,
                      &(TraceRecord){TRACE_VALUE, .value = {METRIC_PAGE_FAULTS, faults, has_stack}});
}

/* The count goes on through an exec. */
static void enter_thread(Thread *thread)
{
    ThreadFaults *own = thread_state(thread, &page_faults_collector);

    take_new_faults(own);
    own->faulted_us = 0;
}

/* The faults so far are those of the agent's own start. */
static void ready(void)
{
    const KernelSignalSet mask = system_block_signals();

    if (threads_self())
        enter_thread(threads_self());
    system_restore_signals(mask);
}

static uint64_t patience_us(void)
{
    const TraceHeader *header = store_header();
    const uint64_t period_us = (uint64_t)header->period_us << header->halvings;

    return PATIENCE_PERIODS * (period_us > header->tick_us ? period_us : header->tick_us);
}

static void take_sample(Thread *thread, const Sample *sample)
{
    ThreadFaults *own = thread_state(thread, &page_faults_collector);
    const TraceSample *record = sample->record;
    const bool is_in_kernel = sample->is_stored && record->depth && record->kernel_us;
    const bool is_in_fault = is_in_kernel && !kernel_was_in_call(sample->context);
    const bool faulted_lately = own->faulted_us && record->cpu_us - own->faulted_us <= patience_us();
    const bool is_blamed = is_in_fault || (is_in_kernel && !faulted_lately);

    if (is_in_fault)
        own->faulted_us = record->cpu_us;
    own->waited_us += sample->is_stored ? record->user_us + record->kernel_us : 0;
    if (is_blamed || own->waited_us > patience_us() || !window_is_open())
        write_faults(thread, is_blamed);
}

/* The kernel tells a thread only of its own. */
static void save_thread(Thread *thread)
{
    if (thread == threads_self())
        write_faults(thread, false);
}

Collector page_faults_collector = {
    .thread_state_size = sizeof(ThreadFaults),
    .start = start,
    .ready = ready,
    .after_fork = declare,
    .enter_thread = enter_thread,
    .sample = take_sample,
    .save_thread = save_thread,
};

#include "agent/threads.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/system.h"

enum {
    /* A few of the program's handlers run here too (see signal_stacks.c). Only pages in use cost memory. */
    SIGNAL_STACK_SIZE = 256 * 1024,
    SMALL_SIGNAL_STACK_SIZE = 40 * 1024, /* under a limit on address space */
    /* Beyond a few, the threads that are sampled at one time take only these parts of the process's limits.
     */
    FEW_THREADS = 64,
    MEMORY_DIVISOR = 32,
    TIMER_DIVISOR = 2,
    MAPPING_DIVISOR = 5,
    MAPPINGS_PER_THREAD = 3,
};

static struct {
    Lock lock;
    Thread *all, *free;
    uint64_t count; /* of all */
    bool ran_out;
} threads;

static __thread Thread *self;

Thread *threads_self(void)
{
    return self;
}

void threads_set_self(Thread *thread)
{
    self = thread;
}

Thread *threads_first(void)
{
    return __atomic_load_n(&threads.all, __ATOMIC_ACQUIRE);
}

/* ---- The pool ---- */

static uint64_t memory_limit(void)
{
    const uint64_t all = system_limit(RLIMIT_AS), data = system_limit(RLIMIT_DATA);

    return all < data ? all : data;
}

static bool has_room_for_thread(size_t size)
{
    static uint64_t mapping_limit;
    char text[24];

    if (threads.count < FEW_THREADS)
        return true;
    if (!mapping_limit && system_read_file("/proc/sys/vm/max_map_count", text, sizeof text))
        mapping_limit = text_number(text);
    return threads.count * size < memory_limit() / MEMORY_DIVISOR &&
           threads.count < system_limit(RLIMIT_SIGPENDING) / TIMER_DIVISOR &&
           (!mapping_limit || threads.count * MAPPINGS_PER_THREAD < mapping_limit / MAPPING_DIVISOR);
}

/* One mapping: a guard page, the signal stack, and the Thread. */
static Thread *map_thread(void)
{
    const size_t stack_size = memory_limit() == RLIM_INFINITY ? SIGNAL_STACK_SIZE : SMALL_SIGNAL_STACK_SIZE;
    const size_t size = KERNEL_PAGE_SIZE + stack_size + sizeof(Thread) + collectors.thread_state_size;
    char *memory = has_room_for_thread(size) ? system_allocate(size) : NULL;

    if (!memory)
        return NULL;
    KERNEL(mprotect, memory, KERNEL_PAGE_SIZE, PROT_NONE);

    Thread *thread = (Thread *)(memory + KERNEL_PAGE_SIZE + stack_size);

    threads.count++;
    thread->signal_stacks.ours = (stack_t){.ss_sp = memory + KERNEL_PAGE_SIZE, .ss_size = stack_size};
    thread->next = threads.all;
    __atomic_store_n(&threads.all, thread, __ATOMIC_RELEASE);
    return thread;
}

Thread *threads_take(void)
{
    lock_acquire(&threads.lock);

    Thread *thread = threads.free;

    if (thread)
        threads.free = thread->next_free;
    else
        thread = map_thread();
    lock_release(&threads.lock);
    if (!thread)
        store_note_problem_once(&threads.ran_out,
                                "some threads were not sampled, to leave the program room within its limits",
                                "raise vm.max_map_count, or ulimit -v, -d or -i");
    return thread;
}

void threads_give_back(Thread *thread)
{
    lock_acquire(&threads.lock);
    thread->live = false;
    thread->next_free = threads.free;
    threads.free = thread;
    lock_release(&threads.lock);
}

/* ---- States ---- */

static TraceRecord state_of(const Thread *thread, const char *name, bool ended)
{
    TraceThreadState state = {
        .number = thread->number,
        .time_us = store_now_us(),
        .cpu_us = stopwatch_read(&thread->cpu, system_thread_clock_us(thread->tid, CLOCK_EXACT)),
        .omp_thread = __atomic_load_n(&thread->omp_thread, __ATOMIC_RELAXED),
        .ended = ended,
        .name = name,
    };

    return (TraceRecord){.tag = TRACE_THREAD_STATE, .state = state};
}

void threads_write_own_state(Thread *thread, bool ended)
{
    KERNEL(prctl, PR_GET_NAME, thread->name);

    TraceRecord record = state_of(thread, thread->name, ended);

    stream_append(&thread->stream, &record);
}

static void write_state(Thread *thread, bool ended)
{
    char path[64], name[THREAD_NAME_SIZE + 1];

    text_format(path, sizeof path, "/proc/self/task/%lu/comm", (uint64_t)thread->tid);

    size_t length = system_read_file(path, name, sizeof name);

    if (length)
        name[length - 1] = '\0'; /* a newline */

    TraceRecord record = state_of(thread, length ? name : thread->name, ended);

    /* A thread that left by the raw system call has no clock any more. */
    if (system_thread_clock_us(thread->tid, CLOCK_EXACT))
        store_note(&record);
    COLLECTORS_CALL_REVERSED(save_thread, thread);
}

void threads_write_all_states(bool ended)
{
    lock_acquire(&threads.lock);
    for (Thread *thread = threads.all; thread; thread = thread->next)
        if (__atomic_load_n(&thread->live, __ATOMIC_ACQUIRE))
            write_state(thread, ended);
    for (Thread *thread = threads.free; thread; thread = thread->next_free)
        stream_catch_up(&thread->stream);
    if (self)
        stream_catch_up(&self->stream);
    lock_release(&threads.lock);
}

void threads_after_fork(void)
{
    threads.lock = (Lock){0};
    threads.free = NULL;
    threads.ran_out = false;
    for (Thread *thread = threads.all; thread; thread = thread->next) {
        stream_discard(&thread->stream);
        if (thread != self)
            threads_give_back(thread);
    }
}

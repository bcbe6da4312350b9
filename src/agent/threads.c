/* Catching threads as they start and end.
 *
 * pthread_create is patched inside libc, because thrd_create, SIGEV_THREAD and asynchronous I/O reach it
 * without going through the loader. That also puts the agent below a sanitizer's wrapper, which so sees the
 * program's own start routine. Where the patch is impossible, the symbol is interposed. */
#include "agent/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/count/thread_counters.h"
#include "agent/openmp.h"
#include "agent/sampler.h"
#include "agent/system.h"
#include "agent/window.h"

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
    /* A thread's descriptor lies no further than this below the top of its stack's mapping. */
    DESCRIPTOR_MARGIN = 2 * LARGEST_PAGE,
    LARGEST_TRUSTED_STACK = 1 << 30,
};

/* What thrd_create passes for attributes. */
#define C11_ATTRIBUTES ((const pthread_attr_t *)-1)

static struct {
    Lock lock;
    Thread *all, *free;
    uint64_t count;    /* of all */
    pthread_key_t key; /* its destructor sees a thread end, by return, pthread_exit or cancellation */
    bool started, ran_out;
    CreateThread *patched_create, *next_create;
    __typeof__(pthread_attr_getstacksize) *get_stack_size;
} threads;

static __thread Thread *self;

Thread *threads_self(void)
{
    return self;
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
    const size_t size = KERNEL_PAGE_SIZE + stack_size + sizeof(Thread);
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

static Thread *take_thread(void)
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

static void give_back(Thread *thread)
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
        .omp_thread = openmp_number_of(thread),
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

static void write_state(const Thread *thread, bool ended)
{
    char path[64], name[THREAD_NAME_SIZE + 1];
    Text text = text_over(path, sizeof path);

    text_add(&text, "/proc/self/task/");
    text_add_number(&text, thread->tid);
    text_add(&text, "/comm");

    size_t length = system_read_file(path, name, sizeof name);

    if (length)
        name[length - 1] = '\0'; /* a newline */

    TraceRecord record = state_of(thread, length ? name : thread->name, ended);

    /* A thread that left by the raw system call has no clock any more. */
    if (system_thread_clock_us(thread->tid, CLOCK_EXACT))
        store_note(&record);
    regions_write(thread);
}

void threads_write_all_states(bool ended)
{
    lock_acquire(&threads.lock);
    for (const Thread *thread = threads.all; thread; thread = thread->next)
        if (__atomic_load_n(&thread->live, __ATOMIC_ACQUIRE))
            write_state(thread, ended);
    for (Thread *thread = threads.free; thread; thread = thread->next_free)
        stream_catch_up(&thread->stream);
    if (self) {
        sampler_settle_thread(self);
        stream_catch_up(&self->stream);
    }
    lock_release(&threads.lock);
}

/* ---- A thread's life ---- */

/* This and the next need signals to be blocked. */
static void begin_recording(Thread *thread)
{
    thread->number = __atomic_fetch_add(&store_header()->threads, 1, __ATOMIC_RELAXED);
    thread->tid = (uint32_t)KERNEL(gettid);
    thread->omp_thread = 0;
    thread->samples = thread->all_ticks_us = thread->user_ticks_us = 0;
    stream_set_thread(&thread->stream, (TraceThread){thread->number, thread->tid, store_now_us()});
    window_admit(thread);
    /* The clock goes on through an exec, and the time before it is in none of this program's regions. */
    thread->regions.sampled_cpu_us =
        stopwatch_read(&thread->cpu, system_thread_clock_us(thread->tid, CLOCK_EXACT));
    threads_write_own_state(thread, false);
    self = thread;
    sampler_enter_thread(thread);
}

static void enter(Thread *thread, uint64_t stack_top, uint64_t stack_size)
{
    thread->walker.stack = (StackBounds){stack_top - stack_size, stack_top};
    pthread_setspecific(threads.key, thread);
    signal_stacks_enter_thread(&thread->signal_stacks);
    begin_recording(thread);
}

/* While it runs a round of destructors, glibc takes the thread to have no values. A child forked then would
 * hand those that are left to a thread of its own, and ours is slow enough to make that likely. */
static void keep_values_known(Thread *thread)
{
    pthread_setspecific(threads.key, thread);
    pthread_setspecific(threads.key, NULL);
}

static void leave(void *data)
{
    Thread *thread = data;

    keep_values_known(thread);
    if (thread != self || !store_is_ours())
        return;

    KernelSignalSet mask = system_block_signals();

    sampler_leave_thread(thread);
    sampler_settle_thread(thread);
    window_advance();
    self = NULL;
    threads_write_own_state(thread, true);
    regions_write(thread);
    signal_stacks_leave_thread();
    give_back(thread);
    system_restore_signals(mask);
}

static void *run_thread(void *data)
{
    Thread *thread = data;
    KernelSignalSet mask = system_block_signals();

    /* The creator may not have come back from libc yet. */
    signals_reclaim();
    enter(thread, (uintptr_t)pthread_self(),
          thread->stack_size > DESCRIPTOR_MARGIN ? thread->stack_size - DESCRIPTOR_MARGIN : 0);
    system_restore_signals(signals_without_ours(mask));
    return thread->routine(thread->argument); /* a tail call, so that backtraces are as without the agent */
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    static const pthread_attr_t defaults; /* all that matters here is a size of 0 */
    size_t size = 0;

    if (threads.get_stack_size)
        threads.get_stack_size(attributes && attributes != C11_ATTRIBUTES ? attributes : &defaults, &size);
    return size;
}

static int create_sampled(CreateThread *create, pthread_t *id, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    Thread *thread = threads.started && store_is_ours() ? take_thread() : NULL;

    if (!thread)
        return thread_counters_create_thread(create, id, attributes, routine, argument);
    modules_poll();
    openmp_note_new_thread((uintptr_t)routine);
    regions_note_new_thread(thread, (uintptr_t)routine);
    thread->routine = routine;
    thread->argument = argument;
    thread->stack_size = stack_size_of(attributes);

    int error = thread_counters_create_thread(create, id, attributes, run_thread, thread);

    signals_reclaim();
    if (error)
        give_back(thread);
    return error;
}

static int create_from_patch(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                             void *argument)
{
    return create_sampled(threads.patched_create, id, attributes, routine, argument);
}

INTERPOSED int pthread_create(pthread_t *restrict id, const pthread_attr_t *restrict attributes,
                              void *(*routine)(void *), void *restrict argument)
{
    if (!threads.next_create)
        threads.next_create = dlsym(RTLD_NEXT, "pthread_create");
    if (threads.patched_create)
        return threads.next_create(id, attributes, routine, argument);
    return create_sampled(threads.next_create, id, attributes, routine, argument);
}

void threads_start(const void *stack_top)
{
    const uint64_t stack_size = system_limit(RLIMIT_STACK);
    Thread *thread = take_thread();

    if (!thread || pthread_key_create(&threads.key, leave) != 0)
        return;
    threads.next_create = dlsym(RTLD_NEXT, "pthread_create");
    threads.get_stack_size = modules_libc_function("pthread_attr_getstacksize").start;
    threads.patched_create = patch_wrap(modules_libc_function("pthread_create"), (void *)create_from_patch);
    threads.started = true;
    enter(thread, (uintptr_t)stack_top,
          stack_size < LARGEST_TRUSTED_STACK ? stack_size : LARGEST_TRUSTED_STACK);
}

void threads_after_fork(void)
{
    threads.lock = (Lock){0};
    threads.free = NULL;
    threads.ran_out = false;
    for (Thread *thread = threads.all; thread; thread = thread->next) {
        stream_discard(&thread->stream);
        perf_timer_forget(&thread->perf_timer);
        if (thread != self)
            give_back(thread);
    }

    Thread *thread = self;

    self = NULL; /* until its stream is ready */
    if (thread && store_is_ours())
        begin_recording(thread);
}

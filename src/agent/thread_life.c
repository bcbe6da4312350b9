/* Catching threads as they start and end.
 *
 * pthread_create is patched inside libc, because thrd_create, SIGEV_THREAD and asynchronous I/O reach it
 * without going through the loader. That also puts the agent below a sanitizer's wrapper, which so sees the
 * program's own start routine. Where the patch is impossible, the symbol is interposed. */
#include "agent/thread_life.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>

#include "agent/count/blocks.h"
#include "agent/count/copies.h"
#include "agent/store.h"
#include "agent/system.h"
#include "agent/window.h"

/* ---- A block of counters for each new thread ----
 *
 * A thread inherits the counter base of its creator, who so switches to the new block for the moment. */

typedef __typeof__(pthread_create) CreateThread;

enum { CREATOR_PATIENCE_S = 1 };

/* Two threads with one block would take each other's scratch register from PLAN_SPILL. */
static Block *switch_to_new_block(void)
{
    if (copies_are_given_up())
        return NULL;

    Block *block = blocks_take();

    if (!block) {
        copies_give_up("the process has more threads than there is room for counters");
        return NULL;
    }
    block->in_creator = true;
    kernel_set_counter_base(block);
    return block;
}

static void switch_back(Block *block, Block *own, bool created)
{
    kernel_set_counter_base(own);
    __atomic_store_n(&block->in_creator, false, __ATOMIC_RELEASE);
    if (created)
        KERNEL(futex, &block->in_creator, FUTEX_WAKE_PRIVATE, 1);
    else
        blocks_give_back(block);
}

/* Until the creator switches back, a signal handler of its would count in this block too. */
static void wait_for_creator(Block *block)
{
    while (__atomic_load_n(&block->in_creator, __ATOMIC_ACQUIRE)) {
        struct timespec patience = {.tv_sec = CREATOR_PATIENCE_S};

        if (KERNEL(futex, &block->in_creator, FUTEX_WAIT_PRIVATE, true, &patience) == -ETIMEDOUT) {
            store_mark_counts(TRACE_COUNTS_INEXACT);
            return;
        }
    }
}

static void *run_with_block(void *data)
{
    Block *block = data;

    blocks_claim(block, KERNEL(getpid), KERNEL(gettid));
    wait_for_creator(block);
    return block->routine(block->argument); /* a tail call, so that backtraces are as without the agent */
}

/* Calls CREATE so that the new thread has a block of its own from its first instruction to its last. */
static int create_with_counters(CreateThread *create, pthread_t *id, const pthread_attr_t *attributes,
                                void *(*routine)(void *), void *argument)
{
    Block *own = blocks_own(), *block = own ? switch_to_new_block() : NULL;

    if (!block)
        return create(id, attributes, routine, argument);
    block->routine = routine;
    block->argument = argument;

    int error = create(id, attributes, run_with_block, block);

    switch_back(block, own, !error);
    return error;
}

/* The agent does not follow such a child. It gets a block all the same, or it would overwrite what its parent
 * spills; but it may be a process, whose counts are not this one's. libc does not call this itself. */
INTERPOSED int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;

    va_start(rest, argument);

    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *), *child_tid = va_arg(rest, void *);

    va_end(rest);

    Block *own = flags & CLONE_VFORK ? NULL : blocks_own(), *block = own ? switch_to_new_block() : NULL;
    int tid = ORIGINAL(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);

    if (block) {
        store_mark_counts(TRACE_COUNTS_INEXACT);
        if (tid > 0)
            blocks_claim(block, flags & CLONE_THREAD ? KERNEL(getpid) : tid, tid);
        switch_back(block, own, tid > 0);
    }
    return tid;
}

/* ---- Threads ---- */

enum {
    /* A thread's descriptor lies no further than this below the top of its stack's mapping. */
    DESCRIPTOR_MARGIN = 2 * LARGEST_PAGE,
    LARGEST_TRUSTED_STACK = 1 << 30,
};

/* What thrd_create passes for attributes. */
#define C11_ATTRIBUTES ((const pthread_attr_t *)-1)

static struct {
    pthread_key_t key; /* its destructor sees a thread end, by return, pthread_exit or cancellation */
    bool started;
    CreateThread *patched_create;
    __typeof__(pthread_attr_getstacksize) *get_stack_size;
} threads;

/* This and the next need signals to be blocked. */
static void begin_recording(Thread *thread)
{
    thread->number = __atomic_fetch_add(&store_header()->threads, 1, __ATOMIC_RELAXED);
    thread->tid = (uint32_t)KERNEL(gettid);
    thread->omp_thread = 0;
    stream_set_thread(&thread->stream, (TraceThread){thread->number, thread->tid, store_now_us()});
    window_admit(thread);
    threads_write_own_state(thread, false);
    threads_set_self(thread);
    COLLECTORS_CALL(enter_thread, thread);
}

static void enter(Thread *thread, uint64_t stack_top, uint64_t stack_size)
{
    thread->walker.stack = (StackBounds){stack_top - stack_size, stack_top};
    pthread_setspecific(threads.key, thread);
    signal_stacks_enter_thread(&thread->signal_stacks,
                               (stack_t){.ss_sp = (void *)(stack_top - stack_size), .ss_size = stack_size});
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
    if (thread != threads_self() || !store_is_ours())
        return;

    KernelSignalSet mask = system_block_signals();

    COLLECTORS_CALL_REVERSED(leave_thread, thread);
    window_advance();
    COLLECTORS_CALL_REVERSED(save_thread, thread);
    threads_set_self(NULL);
    threads_write_own_state(thread, true);
    signal_stacks_leave_thread();
    threads_give_back(thread);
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
    Thread *thread = threads.started && store_is_ours() ? threads_take() : NULL;

    if (!thread)
        return create_with_counters(create, id, attributes, routine, argument);
    modules_poll();
    COLLECTORS_CALL(prepare_thread, thread, (uintptr_t)routine);
    thread->routine = routine;
    thread->argument = argument;
    thread->stack_size = stack_size_of(attributes);

    int error = create_with_counters(create, id, attributes, run_thread, thread);

    signals_reclaim();
    if (error)
        threads_give_back(thread);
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
    CreateThread *next = ORIGINAL(pthread_create);

    if (threads.patched_create)
        return next(id, attributes, routine, argument);
    return create_sampled(next, id, attributes, routine, argument);
}

void thread_life_start(const void *stack_top)
{
    const uint64_t stack_size = system_limit(RLIMIT_STACK);
    Thread *thread = threads_take();

    if (!thread || pthread_key_create(&threads.key, leave) != 0)
        return;
    threads.get_stack_size = modules_libc_function("pthread_attr_getstacksize").start;
    threads.patched_create = patch_wrap(modules_libc_function("pthread_create"), (void *)create_from_patch);
    threads.started = true;
    enter(thread, (uintptr_t)stack_top,
          stack_size < LARGEST_TRUSTED_STACK ? stack_size : LARGEST_TRUSTED_STACK);
}

void thread_life_after_fork(void)
{
    Thread *thread = threads_self();

    threads_after_fork();
    threads_set_self(NULL); /* until its stream is ready */
    if (thread && store_is_ours())
        begin_recording(thread);
}

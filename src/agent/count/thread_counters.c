#include "agent/count/thread_counters.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdarg.h>

#include "agent/count/blocks.h"
#include "agent/count/copies.h"
#include "agent/store.h"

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

int thread_counters_create_thread(CreateThread *create, pthread_t *id, const pthread_attr_t *attributes,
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

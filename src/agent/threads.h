/* The threads of this process: their state in the agent, from their creation to their end. */
#pragma once

#include "agent/perf_timer.h"
#include "agent/regions.h"
#include "agent/signal_stacks.h"
#include "agent/stopwatch.h"
#include "agent/store.h"
#include "agent/walk.h"

enum { THREAD_NAME_SIZE = 16 };

/* Never unmapped: a thread that ends leaves this, with the rest of its chunk, to a later one. */
struct Thread {
    Thread *next, *next_free;
    bool live;
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;

    uint32_t number, tid;
    uint32_t omp_thread; /* as in TraceThreadState */
    char name[THREAD_NAME_SIZE];

    int timer; /* the kernel's number for it, or -1 */
    bool in_handler;
    PerfTimer perf_timer;
    uint64_t lot; /* the state of its random numbers */
    uint64_t samples;
    uint64_t all_ticks_us, user_ticks_us; /* at the last sample */

    Stopwatch cpu; /* its CPU time while the window was open */
    ThreadRegions regions;

    SignalStacks signal_stacks;
    Stream stream;
    Walker walker;
};

/* Call the next two with signals blocked. */

/* Starts to sample the calling thread, whose stack ends at STACK_TOP, and every thread created from now on.
 */
void threads_start(const void *stack_top);

/* In a forked child: forgets the parent's threads, and samples the one that is left if there is a trace. */
void threads_after_fork(void);

/* The list of all, live or not. It may be walked without a lock. */
Thread *threads_first(void);

/* NULL in a thread that is not sampled. */
Thread *threads_self(void);

/* Writes the calling thread's state to its own stream. Signals must be blocked. */
void threads_write_own_state(Thread *thread, bool ended);

/* Writes the state of every thread, with its exact CPU time. */
void threads_write_all_states(bool ended);

/* The threads of this process: what the agent keeps for each, and their states in the trace. */
#pragma once

#include "agent/collector.h"
#include "agent/sampling/signal_stacks.h"
#include "agent/sampling/walk.h"
#include "agent/stopwatch.h"
#include "agent/store.h"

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

    Stopwatch cpu; /* its CPU time while the window was open */
    SignalStacks signal_stacks;
    Stream stream;
    Walker walker;
    max_align_t collector_states[];
};

static inline void *thread_state(const Thread *thread, const Collector *collector)
{
    return (char *)thread->collector_states + collector->thread_state_offset;
}

/* One that is not live yet; or NULL, with a note, if the program needs the room. */
Thread *threads_take(void);
void threads_give_back(Thread *thread);

/* In a forked child: empties every stream, and gives back all threads but the calling one. */
void threads_after_fork(void);

/* The list of all, live or not. It may be walked without a lock. */
Thread *threads_first(void);

/* NULL in a thread that is not sampled. */
Thread *threads_self(void);
void threads_set_self(Thread *thread);

/* Writes the calling thread's state to its own stream. Signals must be blocked. */
void threads_write_own_state(Thread *thread, bool ended);

/* Writes the state of every thread, with its exact CPU time and what the collectors hold of it. */
void threads_write_all_states(bool ended);

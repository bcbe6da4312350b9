/* A clock that can be stopped, laid over one that cannot. It is one word, so that a thread may read it while
 * another stops it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Running: one more than how far it is behind the clock. Stopped: minus its reading, so 0 is stopped at 0. */
typedef int64_t Stopwatch;

/* One that shows what the clock shows. */
enum { STOPWATCH_NEVER_STOPPED = 1 };

static inline uint64_t stopwatch_read(const Stopwatch *watch, uint64_t clock)
{
    const Stopwatch state = __atomic_load_n(watch, __ATOMIC_RELAXED);
    const int64_t reading = state > 0 ? (int64_t)clock - (state - 1) : -state;

    return reading > 0 ? (uint64_t)reading : 0;
}

/* Starts or stops it, and keeps its reading. */
static inline void stopwatch_set(Stopwatch *watch, bool runs, uint64_t clock)
{
    const uint64_t reading = stopwatch_read(watch, clock), behind = clock > reading ? clock - reading : 0;

    __atomic_store_n(watch, runs ? (int64_t)behind + 1 : -(int64_t)reading, __ATOMIC_RELAXED);
}

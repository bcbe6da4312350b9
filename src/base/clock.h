/* The system's times as nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

/* It wraps around for a file's time beyond the year 2262. */
static inline int64_t timespec_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static inline int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000;
}

/* 0 if CLOCK cannot be read, as when its process is gone. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) == 0 ? timespec_ns(now) : 0;
}

/* On the clock of build logs, traces and perf_event's records. */
static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Of all its threads, and none of its children; 0 if it is gone. */
static inline int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;

    return clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;
}

/* What the test programs share: they spend a known CPU time in a known place, and print it as "name=value".
 */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function under its own name: not inlined, cloned or merged with one that has the same code. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

#define INLINED static inline __attribute__((always_inline))

#define CHECK(condition)                                                                 \
    do {                                                                                 \
        if (!(condition)) {                                                              \
            fprintf(stderr, "%s:%d: failed: %s (%m)\n", __FILE__, __LINE__, #condition); \
            _exit(1);                                                                    \
        }                                                                                \
    } while (0)

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline double thread_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

/* One write and no buffer, so that the line survives a kill and does not mix with another process's. */
__attribute__((format(printf, 1, 2))) static inline void tell(const char *format, ...)
{
    char line[256];
    __builtin_va_list values;

    __builtin_va_start(values, format);
    int length = vsnprintf(line, sizeof line - 1, format, values);
    __builtin_va_end(values);
    CHECK(length < (int)sizeof line - 1);
    line[length++] = '\n';
    CHECK(write(STDOUT_FILENO, line, length) == length);
}

/* Takes about a nanosecond a step, in registers alone. */
INLINED void spin(long steps)
{
    for (unsigned long state = 1; steps > 0; steps--) {
        state = state * state + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

/* Paces a loop that should last SECONDS of CPU time, reading the clock a dozen times or so. Each reading lets
 * the scheduler switch threads, and on a busy machine a thread that reads all the time runs between the
 * ticks. */
typedef struct {
    double seconds, start, spent;
    long steps, next_reading;
} Pace;

static inline Pace pace_for(double seconds)
{
    return (Pace){seconds, thread_seconds(), 0, 0, 1};
}

INLINED int pace_continues(Pace *pace)
{
    if (pace->steps == pace->next_reading) {
        pace->spent = thread_seconds() - pace->start;
        double left = pace->seconds - pace->spent;
        if (left <= 0)
            return 0;
        pace->next_reading +=
            1 + (long)(pace->steps * (left > 4 * pace->spent ? 3 : 0.75 * left / pace->spent));
    }
    pace->steps++;
    return 1;
}

/* Spends SECONDS of CPU time in the calling function, and returns how long it really took. */
INLINED double burn(double seconds)
{
    Pace pace = pace_for(seconds);

    while (pace_continues(&pace))
        spin(200000);
    return pace.spent;
}

/* Calls STEP until that has taken SECONDS of CPU time, and returns how long it really took. */
INLINED double repeat(void (*step)(void), double seconds)
{
    Pace pace = pace_for(seconds);

    while (pace_continues(&pace))
        step();
    return pace.spent;
}

/* Defines NAME(seconds), which spends them and prints "NAME=seconds". */
#define WORK(name)                              \
    DISTINCT void name(double seconds)          \
    {                                           \
        tell("%s=%f", __func__, burn(seconds)); \
    }

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void join_thread(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

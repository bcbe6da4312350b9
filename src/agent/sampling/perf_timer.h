/* A perf_event that raises the sampling signal in one thread, more often than the kernel's tick could.
 * Everything here is async-signal-safe, and for the thread itself to call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is closed. */
typedef struct {
    int descriptor;
    uint64_t id; /* the kernel's, which tells the event from whatever else may take its descriptor */
} PerfTimer;

/* Asks for one signal after PERIOD_US of CPU time. Returns 0 or minus the error number. */
long perf_timer_open(PerfTimer *perf_timer, uint32_t period_us);

/* False too if the program has closed its descriptor. */
bool perf_timer_is_open(const PerfTimer *perf_timer);

/* After a signal, asks for the next. */
void perf_timer_repeat(const PerfTimer *perf_timer);

void perf_timer_close(PerfTimer *perf_timer);

/* In a forked child: lets go of an event that goes on in the parent. */
void perf_timer_forget(PerfTimer *perf_timer);

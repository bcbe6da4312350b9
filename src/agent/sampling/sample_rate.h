/* How often samples are taken, and which of them are kept: --rate and --max-size. Async-signal-safe. */
#pragma once

#include "format/trace.h"

/* A perf_event that signals one thread, which alone may use it. All zeros is closed. */
typedef struct {
    int descriptor;
    uint64_t id; /* the kernel's, which tells the event from whatever else may take its descriptor */
} PerfTimer;

/* One thread's. */
typedef struct {
    PerfTimer perf_timer;
    uint64_t random; /* the state of its generator */
} SampleRate;

/* Reads the settings. */
void sample_rate_start(void);

/* Opens the perf timer, if the calling thread needs more signals than the tick's. Signals must be blocked. */
void sample_rate_enter_thread(SampleRate *rate);

/* Call at each signal, with the ticks since the last in SAMPLE. Changes them to the weights that the sample
 * is to have, or returns false if it is to be left out. */
bool sample_rate_weigh(SampleRate *rate, bool is_tick, TraceSample *sample);

/* Ends the handling of a signal, for which SIZE bytes were written. */
void sample_rate_continue(SampleRate *rate, bool is_tick, size_t size);

void perf_timer_close(PerfTimer *perf_timer);

/* In a forked child: lets go of an event that goes on in the parent. */
void perf_timer_forget(PerfTimer *perf_timer);

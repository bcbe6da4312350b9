/* How often samples are taken, and which of them are kept: --rate and --max-size. Async-signal-safe. */
#pragma once

#include "agent/sampling/perf_timer.h"
#include "format/trace.h"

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

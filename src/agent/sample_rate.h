/* How often samples are taken, and which of them are kept: --rate and --max-size. Async-signal-safe. */
#pragma once

#include <stdbool.h>

#include "agent/threads.h"

/* Reads the settings. */
void sample_rate_start(void);

/* Start and stop the signals that the calling thread needs beyond the tick's. Signals must be blocked. */
void sample_rate_enter_thread(Thread *thread);
void sample_rate_leave_thread(Thread *thread);

/* Call at each signal, with the ticks since the last in SAMPLE. Changes them to the weights that the sample
 * is to have, or returns false if it is to be left out. */
bool sample_rate_weigh(Thread *thread, bool is_tick, TraceSample *sample);

/* Ends the handling of a signal, for which SIZE bytes were written. */
void sample_rate_continue(Thread *thread, bool is_tick, size_t size);

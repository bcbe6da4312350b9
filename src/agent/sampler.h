/* The timers that ask for samples, and the handler that takes them. */
#pragma once

#include "agent/threads.h"

/* Installs the handler. */
void sampler_start(void);

/* Start and stop the calling thread's timer. */
void sampler_enter_thread(Thread *thread);
void sampler_leave_thread(Thread *thread);

/* Call before THREAD, the calling one, writes its last state. Signals must be blocked. */
void sampler_settle_thread(Thread *thread);

/* Stops every thread's timer, for good. */
void sampler_stop(void);

/* No timer runs from an exec until the next agent starts. The first of these marks the beginning of that gap.
 * The second, called with signals blocked, makes one sample of it, in the loader. */
void sampler_note_exec(const char *path);
void sampler_sample_loading(Thread *thread);

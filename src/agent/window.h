/* Whether this process is being measured: within --start-after and --duration, and not paused by hotloop.h.
 */
#pragma once

#include "agent/threads.h"

/* Call the next two once there is a trace, before any thread is sampled. */
void window_start(void);
void window_after_fork(void);

/* Sets a new thread's stopwatch, and makes the thread live. */
void window_admit(Thread *thread);

/* Leaves in the header what the next program needs to carry on THREAD's stopwatch. */
void window_note_exec(const Thread *thread);

/* The next three catch up with the times of the options first. */

/* For the sampling handler. */
bool window_is_open(void);

/* For anywhere else. Returns a clock that runs only while the window is open. */
uint64_t window_advance(void);
void window_set_paused(bool paused);

/* The same clock, as it stands. */
uint64_t window_elapsed_us(void);

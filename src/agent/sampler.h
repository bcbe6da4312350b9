/* The timers that ask for samples, and the handler that takes them. */
#pragma once

#include "agent/threads.h"

/* Installs the handler. */
void sampler_start(void);

/* Start and stop the calling thread's timer. */
void sampler_enter_thread(Thread *thread);
void sampler_leave_thread(Thread *thread);

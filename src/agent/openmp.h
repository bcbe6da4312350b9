/* Each thread's number in the outermost OpenMP team, as the runtime itself gives it. */
#pragma once

#include "agent/threads.h"

/* The value for a TraceThreadState. */
uint32_t openmp_number_of(const Thread *thread);

/* Call after a walk of THREAD's stack. Returns whether its number has changed. */
bool openmp_learn_in_handler(Thread *thread);

/* The calling thread is about to create one that starts at ROUTINE. */
void openmp_note_new_thread(uint64_t routine);

/* In a forked child, which has no team yet. */
void openmp_after_fork(void);

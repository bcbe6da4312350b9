/* The regions that a program names through hotloop.h, and each thread's time in them. */
#pragma once

#include <stddef.h>

#include "agent/threads.h"

/* For the calling thread. NAME need not end with a NUL. */
void regions_begin(const char *name, size_t length);
void regions_end(void);

/* From now on WORKER is in the region of OPENER. RUNTIME is an address in their OpenMP runtime. */
void regions_join_team(Thread *worker, Thread *opener, uint64_t runtime);

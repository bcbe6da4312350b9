/* The regions that a program names through hotloop.h, and each thread's time in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Thread Thread;
typedef struct RegionTally RegionTally;

/* A region is an index into the process's table; 0 is none. */
typedef struct {
    RegionTally *tallies; /* by region; NULL until it is in one */
    uint32_t current, depth;
    uint32_t refused; /* regions that it is in, beyond a limit */
    uint32_t shared;  /* the innermost that it entered outside any OpenMP team: its workers are in it too */
    uint64_t runtime; /* an address in the OpenMP runtime, once it has workers */
    const Thread *leader; /* whose worker it is, or NULL */
    uint32_t leader_number;
    uint64_t sampled_cpu_us, due_us;
} ThreadRegions;

/* For the calling thread. NAME need not end with a NUL. */
void regions_begin(const char *name, size_t length);
void regions_end(void);

/* Readies THREAD, which the caller is about to start at ROUTINE. */
void regions_note_new_thread(Thread *thread, uint64_t routine);

/* From now on WORKER is in the region of OPENER. RUNTIME is an address in their OpenMP runtime. */
void regions_join_team(Thread *worker, Thread *opener, uint64_t runtime);

/* For the sampling handler: THREAD's CPU time is now CPU_US. Time with no sample waits for the next. */
void regions_note_sample(Thread *thread, uint64_t cpu_us, bool is_sampled);

/* Writes what is new in THREAD's tallies. Any thread may, with signals blocked, but not the handler. */
void regions_write(const Thread *thread);

/* In a forked child with a trace. The calling thread stays in its regions. */
void regions_after_fork(void);

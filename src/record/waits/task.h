/* What /proc says of one thread's scheduling. Reading it neither stops nor wakes the thread. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "format/trace.h"

/* It does not change while the thread is off the CPU. */
typedef struct {
    uint64_t cpu_ns, queued_ns, turns;
} Schedule;

typedef struct {
    SeenState state;
    uint64_t sp, pc; /* 0 if unknown */
} Whereabouts;

/* Opens the thread's schedstat, or returns -1. The descriptor never comes to mean another thread. */
int task_open_schedule(pid_t pid, pid_t tid);

/* False once the thread is gone. */
bool task_read_schedule(int descriptor, Schedule *schedule);

/* DESCRIPTOR is -1, or comes from task_open_whereabouts and halves the cost. */
Whereabouts task_whereabouts(pid_t pid, pid_t tid, int descriptor);
int task_open_whereabouts(pid_t pid, pid_t tid);

/* Appends to PIDS, an array of pid_t, the processes that this thread is the parent of. */
void task_list_children(pid_t pid, pid_t tid, GArray *pids);

/* What the threads of a run waited for: off-CPU time by kind, and by call stack. */
#pragma once

#include "model/run/run_model.h"

/* The kernel knows only the system call, and a runtime waits for its peers with the same ones that serve I/O.
 * These kinds follow those of WaitKind, and take their place by the stack. */
enum {
    WAIT_MPI = WAIT_KINDS, /* in a call that communicates */
    WAIT_MPI_UPKEEP,       /* in its start and end, or in its own threads */
    WAIT_GPU,
    WAIT_CAUSES
};

typedef int WaitCause; /* a WaitKind, or one of those */

/* Of one thread, or summed over several. */
typedef struct {
    int watched; /* threads. Those that were too short-lived, or out of sight, add nothing */
    int64_t life_ns;
    int64_t ns[WAIT_CAUSES]; /* WAIT_OTHER takes what no other kind explains */
} WaitTimes;

void wait_times_add(WaitTimes *sum, const WaitTimes *times);

/* NaN if it was not measured. */
double wait_times_seconds(const WaitTimes *times, WaitKind kind);

typedef struct {
    const char *name; /* "I/O" */
    const char *key;  /* of its column and its metric; NULL if it is too rare to have them */
    const char *title;
    const char *help;
} WaitInfo;

const WaitInfo *wait_info(WaitCause cause);

/* The threads that work are those that compute, and those whose waits leave the computing ones idle. The
 * others are helpers, such as MPI's threads or the `tee` at the end of a pipe, which hold nothing up. */
typedef struct Waiting {
    WaitTimes *threads; /* these two by the ids of the run */
    bool *works;
    WaitCause *causes; /* by wait */
    WaitTimes total;   /* of the threads that work */
} Waiting;

Waiting *waiting_new(const RunModel *model);
void waiting_free(Waiting *waiting);

/* The share that NS are of the time of the threads that work. That leaves out their waits for child
 * processes, whose own time counts instead, and for hotloop's plans. */
double waiting_percent(const Waiting *waiting, int64_t ns);

/* The share of that time for which they were blocked. */
double waiting_blocked_percent(const Waiting *waiting);

/* "48% in I/O, 3% asleep": the kinds that make up that time, largest first. The caller frees it. */
char *waiting_describe(const Waiting *waiting);

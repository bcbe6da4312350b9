/* Turns perf's ring-buffer records into traces: it knows which processes and threads exist, and which runs
 * where. */
#pragma once

#include "record/perf/subject.h"

typedef struct Follower Follower;

/* A process that maps a file whose name ends in AGENT is left to that, with its descendants. It may be NULL.
 */
Follower *follower_new(const SubjectContext *context, const char *agent);

/* The first process is one that is about to call exec, or one that runs at TIME_NS. */
void follower_expect(Follower *follower, pid_t pid);
void follower_adopt(Follower *follower, pid_t pid, uint64_t time_ns);

void follower_take(const RingRecord *entry, void *follower);
void follower_flush(Follower *follower, uint64_t time_ns);

/* Ends the traces of the processes that still run with ENDING, and frees FOLLOWER. Returns the CPU time of
 * all that it has seen. */
uint64_t follower_finish(Follower *follower, TraceEnding ending, uint64_t time_ns);

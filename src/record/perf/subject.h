/* A process that is sampled from outside, its threads, and the records that describe them. Times are on the
 * monotonic clock. */
#pragma once

#include "record/perf/events.h"
#include "record/perf/trace_file.h"

/* What all subjects of a recording share. */
typedef struct {
    char *raw;
    EventsFacts events;
    const char *not_counted; /* why FLOPs are not counted, or NULL if nobody asked for them */
    CodeFiles *files;
    uint64_t opens_ns, closes_ns; /* the window that is measured */
} SubjectContext;

typedef struct {
    const SubjectContext *context;
    pid_t pid;
    TraceFile file;
    TraceStream notes;
    AddressSpace *space;
    GHashTable *modules;      /* the numbers of those that the trace describes */
    char *executable;         /* NULL from an exec until it is mapped */
    GHashTable *threads;      /* tid → SubjectThread */
    uint64_t first_thread_ns; /* the CPU time of the thread whose tid is the pid, if that has ended */
    uint64_t cpu_ns;
    bool has_opened, is_paused; /* as far as its trace says */
    bool has_changed;           /* since the last flush */
} Subject;

typedef struct {
    Subject *subject;
    TraceThread identity;
    TraceStream stream;
    char name[16];
    uint64_t cpu_ns;
    uint64_t sampled_us; /* the CPU time at its last sample */
    uint64_t weighed_us; /* the CPU time that its samples stand for */
    uint64_t stated_ns;  /* the CPU time at its last flush */
    uint64_t sources[];  /* by CPU: the event whose samples count */
} SubjectThread;

/* A process that PARENT forked; or, with NULL, one without code as yet. */
Subject *subject_new(const SubjectContext *context, pid_t pid, const Subject *parent, uint64_t time_ns);

/* Learns the code and the threads of a running process from /proc. */
void subject_discover(Subject *subject, uint64_t time_ns);

void subject_exec(Subject *subject);
void subject_map(Subject *subject, const CodeMapping *mapping, uint64_t time_ns);

/* The thread TID, which starts at TIME_NS if it is new. */
SubjectThread *subject_thread(Subject *subject, pid_t tid, uint64_t time_ns);
void subject_add_time(SubjectThread *thread, uint64_t cpu_ns);
void subject_add_sample(SubjectThread *thread, const RingRecord *entry);
void subject_end_thread(SubjectThread *thread, uint64_t time_ns);

void subject_flush(Subject *subject, uint64_t time_ns);

/* Both free SUBJECT. The one completes its trace, and the other deletes it. */
void subject_end(Subject *subject, TraceEnding ending, uint64_t time_ns);
void subject_discard(Subject *subject);

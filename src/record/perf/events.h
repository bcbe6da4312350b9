/* The kernel's side of sampling from outside: a ring for each CPU, and the events that write to them. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "record/unwind/walk.h"

/* The buffer in which the kernel reports what happens on one CPU, and its records. */

/* Executable memory, as /proc/PID/maps describes it. */
typedef struct {
    uint64_t start, end, offset;
    const char *path;
} CodeMapping;

/* What every event that writes to a ring must ask for. */
enum {
    RING_SAMPLE_TYPE =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    RING_LARGEST_RECORD = 1 << 16,
};

typedef enum {
    RING_OTHER,
    RING_SAMPLE,
    RING_SWITCH_IN,
    RING_SWITCH_OUT,
    RING_FORK, /* of a thread or a process */
    RING_EXEC,
    RING_NAME,
    RING_MAPPING,
    RING_EXIT,
    RING_LOSS,
} RingRecordKind;

/* One record. Its pointers lead into the buffer that it was read with. */
typedef struct {
    RingRecordKind kind;
    int cpu;
    pid_t pid, tid;
    uint64_t time_ns; /* on the monotonic clock */
    uint64_t source;  /* the event that was opened, of which the thread may have inherited a copy */
    union {
        struct {
            bool in_kernel;
            Snapshot snapshot;
        } sample;
        struct {
            pid_t pid, tid;
        } child;
        const char *name; /* of an exec too */
        CodeMapping mapping;
        uint64_t lost;
    };
} RingRecord;

typedef struct Events Events;

typedef struct {
    uint32_t period_us;
    int cpus;         /* one more than the highest number */
    bool sees_kernel; /* else a sample that falls in the kernel is dropped */
} EventsFacts;

/* Makes the rings, as large as the limit on locked memory allows. An error names the setting in the way. */
Events *events_new(uint32_t period_us, GError **error);
void events_free(Events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_free)

EventsFacts events_facts(const Events *events);

/* Samples the thread TID and all that it will start: at once, or AT_EXEC. That it has ended is no failure.
 * Raises this process's limit on descriptors if need be. */
bool events_follow(Events *events, pid_t tid, bool at_exec, GError **error);

/* Returns when a ring is filling up, or after TIMEOUT_MS; or, with false, once the descriptor STOP can be
 * read. */
bool events_wait(Events *events, int stop, int timeout_ms);

/* Gives TAKE the records of all CPUs up to UNTIL_NS, in order of time. */
void events_read(Events *events, uint64_t until_ns, void (*take)(const RingRecord *entry, void *data),
                 void *data);

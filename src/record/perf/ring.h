/* The buffer in which the kernel reports what happens on one CPU, and its records. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "record/perf/snapshot.h"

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

typedef struct {
    int cpu, file;
    struct perf_event_mmap_page *control; /* the data follows this page */
} Ring;

/* The time of the oldest record; UINT64_MAX if there is none. */
uint64_t ring_next_time(const Ring *ring);

/* Takes the oldest record, which must exist. BUFFER has RING_LARGEST_RECORD bytes. */
RingRecord ring_take(Ring *ring, uint8_t *buffer);

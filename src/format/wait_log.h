/* What the threads of one process were seen waiting for, as bytes. The file lies beside the process's trace.
 *
 *     record  a tag byte, four ULEB128 numbers, for a module two strings, and a check byte
 *
 * It is only appended to, and holds changes: a thread that stays blocked costs nothing. */
#pragma once

#include "format/trace.h"

/* After the whole name of the trace. */
#define WAIT_LOG_SUFFIX ".waits"

typedef enum {
    SEEN_RUNNABLE,
    SEEN_GONE,
    SEEN_IN_IO,
    SEEN_IN_LOCK,
    SEEN_IN_SLEEP,
    SEEN_IN_CHILD,
    SEEN_IN_OTHER,
    SEEN_FORBIDDEN, /* blocked, where the kernel would not say */
    SEEN_STATES
} SeenState;

typedef enum { WAIT_LOG_LOOK = 1, WAIT_LOG_MODULE, WAIT_LOG_FRAME, WAIT_LOG_THREAD } WaitLogTag;

/* The process was alive at NOW_US. The threads that follow changed after BEFORE_US. By CLOCK_MONOTONIC. */
typedef struct {
    uint64_t before_us, now_us;
} WaitLogLook;

/* Frames are numbered from 1 as they come, and 0 is none. A frame stands for the stack that it ends. */
typedef struct {
    uint64_t caller;
    TraceFrame frame; /* with the module numbers of this file, not the trace's */
} WaitLogFrame;

typedef struct {
    uint64_t tid;
    uint64_t state; /* a SeenState */
    uint64_t stack;
    uint64_t queued_us; /* how long it has waited for a core in its life */
} WaitLogThread;

enum { WAIT_LOG_NUMBERS = 4, WAIT_LOG_LONGEST = TRACE_MAX_PATH + TRACE_MAX_BUILD_ID + 64 };

typedef struct {
    WaitLogTag tag;
    union {
        uint64_t numbers[WAIT_LOG_NUMBERS];
        WaitLogLook look;
        WaitLogFrame frame;
        WaitLogThread thread;
    };
    TraceModule module;
} WaitLogRecord;

/* Returns the size. */
size_t wait_log_encode(const WaitLogRecord *record, uint8_t bytes[WAIT_LOG_LONGEST]);

/* False at the end, and at a record that is damaged or cut short; CURSOR has then failed. A module's strings
 * point into the bytes. */
bool wait_log_decode(Cursor *cursor, WaitLogRecord *record);

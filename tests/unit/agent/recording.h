/* A test process that records as the agent would, and reads its own trace. */
#pragma once

#include <glib.h>

#include "agent/system.h"
#include "agent/window.h"
#include "unit.h"

/* The agent's state is that of its process, so each such test has a process, and a directory, of its own. */
#define PROCESS_TEST(name)              \
    static void name##_in_child(void);  \
    TEST(name)                          \
    {                                   \
        recording_run(name##_in_child); \
    }                                   \
    static void name##_in_child(void)

void recording_run(void (*test)(void));

/* Fails unless the child PID ends with status 0. */
void recording_await(pid_t pid);

const char *recording_directory(void);

/* Opens the trace and the window, with SETTINGS as in TRACE_SETTINGS_VARIABLE. */
void recording_start(const char *settings);

/* Makes the caller a live thread, without a timer. */
Thread *recording_enter_thread(void);

/* The TraceRecords with TAG in the trace's file, which must be undamaged. They last as long as the process.
 * A sample's frames and a module's strings do not. */
GArray *recording_read(TraceTag tag);

#define RECORD(records, index) (&g_array_index(records, TraceRecord, index))

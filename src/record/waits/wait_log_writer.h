/* Writes the wait log of one process. */
#pragma once

#include "format/wait_log.h"
#include "record/unwind/code_files.h"

typedef struct WaitLogWriter WaitLogWriter;

/* The log beside the file TRACE; NULL if there is no such trace, or no room for a log. */
WaitLogWriter *wait_log_writer_open(const char *trace, const CodeFiles *files);

/* Writes out the last look. */
void wait_log_writer_close(WaitLogWriter *writer);

/* Returns the number of the stack of SAMPLE; 0 once the log has too many. */
uint64_t wait_log_writer_stack(WaitLogWriter *writer, const TraceSample *sample);

void wait_log_writer_thread(WaitLogWriter *writer, WaitLogThread thread);

/* Ends a look that found the process alive, and writes what was noted during it. */
void wait_log_writer_end_look(WaitLogWriter *writer, WaitLogLook look);

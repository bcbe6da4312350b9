/* Writes the wait log of one process. */
#pragma once

#include "format/wait_log.h"
#include "record/unwind/code_files.h"

typedef struct Notebook Notebook;

/* The log beside the file TRACE; NULL if there is no such trace, or no room for a log. */
Notebook *notebook_open(const char *trace, const CodeFiles *files);

/* Writes out the last look. */
void notebook_close(Notebook *notebook);

/* Returns the number of the stack of SAMPLE; 0 once the log has too many. */
uint64_t notebook_stack(Notebook *notebook, const TraceSample *sample);

void notebook_thread(Notebook *notebook, WaitLogThread thread);

/* Ends a look that found the process alive, and writes what was noted during it. */
void notebook_end_look(Notebook *notebook, WaitLogLook look);

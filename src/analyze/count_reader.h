/* Gathers a process's counts: from its trace where it saved them, else from the files of counters beside it.
 */
#pragma once

#include "analyze/reduction.h"

typedef struct CountReader CountReader;

/* Fills REDUCTION's counts. Its header must be set. */
CountReader *count_reader_new(Reduction *reduction);
void count_reader_free(CountReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountReader, count_reader_free)

/* Takes the records that concern counting, in the order of the file. */
void count_reader_add(CountReader *reader, const TraceRecord *record);

/* Call it after the last record of the trace at PATH. */
void count_reader_finish(CountReader *reader, const char *path);

void process_counts_init(ProcessCounts *counts);
void process_counts_clear(ProcessCounts *counts);

/* Gathers a process's counts: from its trace where it saved them, else from the files of counters beside it.
 */
#pragma once

#include <glib.h>

#include "format/trace.h"

/* What was counted in one module. A module with no such entry had nothing to patch, or was never planned. */
typedef struct {
    uint64_t module;     /* its number in the trace */
    const char *refusal; /* why it was not counted, or not each time that it was loaded; else NULL */
    uint64_t plan_checksum;
    uint32_t counter_count; /* 0 if it has no plan */
    uint64_t *counters;     /* summed over threads; NULL if all are zero */
} ModuleCounts;

typedef struct {
    bool wanted;         /* counting was on, whether or not it worked */
    const char *refusal; /* why the process, or one of the programs that it ran, was not counted; or NULL */
    bool inexact;        /* threads shared their counters, so that counts may have been lost */
    bool incomplete;     /* some counts are missing from the trace */
    GArray *modules;     /* of ModuleCounts */
} ProcessCounts;

typedef struct CountReader CountReader;

/* Fills COUNTS, whose array of modules must exist. STRINGS keeps their texts. */
CountReader *count_reader_new(ProcessCounts *counts, const TraceHeader *header, GStringChunk *strings);

/* Takes the records that concern counting, in the order of the file. */
void count_reader_add(CountReader *reader, const TraceRecord *record);

/* Call it after the last record of the trace at PATH, which named the TraceModules MODULES. Frees READER. */
void count_reader_finish(CountReader *reader, const char *path, const GArray *modules);

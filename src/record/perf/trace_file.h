/* The trace of a process that is sampled from outside. Records gather in memory, and
 * reach the file when they are flushed. A failure to write is noted in the header. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "format/trace.h"

typedef struct {
    char *path;
    TraceHeader header;
    bool is_open; /* it keeps DESCRIPTOR, and is not padded to the size in its header */
    int descriptor;
} TraceFile;

/* A series of chunks in such a file. All zeros is a new one. */
typedef struct {
    TraceWriter writer;
    const TraceThread *thread; /* begins each chunk, unless it is NULL */
    uint64_t offset;           /* of the present chunk */
    size_t flushed;            /* its bytes that are in the file */
    uint64_t unflushed_samples;
} TraceStream;

/* START_NS is on the monotonic clock. */
void trace_file_create(TraceFile *file, const char *raw, pid_t pid, pid_t parent, uint64_t start_ns,
                       uint32_t period_us);

/* Creates PATH for a writer that flushes often, and never updates the header. False if it cannot. */
bool trace_file_open(TraceFile *file, const char *path, uint64_t start_ns);

void trace_file_flush_header(TraceFile *file);
void trace_file_clear(TraceFile *file);

void trace_file_append(TraceFile *file, TraceStream *stream, const TraceRecord *record);
void trace_file_flush(TraceFile *file, TraceStream *stream);

/* Flushes STREAM, and frees its memory. */
void trace_file_end_stream(TraceFile *file, TraceStream *stream);

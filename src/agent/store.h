/* This process's trace file. Everything here is async-signal-safe, and only store_note takes a lock. */
#pragma once

#include "format/trace.h"

/* A series of chunks with one writer at a time. All zeros is an empty one. */
typedef struct {
    TraceWriter writer;
    uint64_t offset;  /* of the current chunk in the file */
    uint64_t total;   /* the size of all its chunks so far */
    size_t flushed;   /* bytes of the current chunk that are in the file, where it is not mapped */
    TraceRecord head; /* if it has a tag, it comes before the next record and opens each later chunk */
    bool head_written;
    bool is_mapped;    /* the current chunk; else it is memory, and is written out record by record */
    bool is_allocated; /* the current chunk has its blocks */
    bool is_behind;    /* the last attempt to write it out failed */
    uint32_t unflushed_samples; /* which count as lost until one succeeds */
} Stream;

/* Creates the trace in DIRECTORY, or continues the one from before an exec. */
bool store_open(const char *directory);

/* Lets go of the file. Streams must be discarded too. */
void store_forget(void);

/* In a forked child: exchanges the parent's trace for a new one. If that fails, the parent's says so. */
bool store_open_in_child(const char *directory);

/* Adds to the header's TraceEscapes. Any child that still has the header may, whichever way it was made. */
void store_mark_escape(TraceEscapes escape);

/* False in a process that has no trace, and in a child of vfork or of a raw clone, which must leave the
 * agent's state alone: it is the parent's. */
bool store_is_ours(void);

/* For the counters in it. Changes reach the file by the next store_update at the latest. */
TraceHeader *store_header(void);

const char *store_path(void);
uint64_t store_now_us(void);

/* Brings the header's CPU time and peak memory up to date, and says how the process stands. */
void store_update(TraceEnding ending);

/* The same for a process that runs on, if the last update is old. */
void store_keep_alive(uint64_t now_us);

/* Change the header's TraceCountFlags at once. The first does nothing unless the store is ours. */
void store_mark_counts(uint32_t flags);
void store_unmark_counts(uint32_t flags);

/* Writes a record of the whole process, unless the file cannot grow. Not for the sampling handler. */
bool store_note(const TraceRecord *record);
void store_note_problem(const char *message, const char *remedy);

/* The same, unless *NOTED is set; it then is. */
void store_note_problem_once(bool *noted, const char *message, const char *remedy);

/* Says whose records follow. */
void stream_set_thread(Stream *stream, TraceThread thread);

/* Returns false if the file cannot grow; the header then says why. */
bool stream_append(Stream *stream, const TraceRecord *record);

/* Tries again to write what could not be written. */
void stream_catch_up(Stream *stream);

/* How far STREAM has come, in bytes. */
static inline uint64_t stream_used(const Stream *stream)
{
    const TraceChunk *chunk = stream->writer.chunk;

    return chunk ? stream->total - chunk->size + trace_chunk_used(chunk) : 0;
}

/* Empties STREAM without writing to it. */
void stream_discard(Stream *stream);

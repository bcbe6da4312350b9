#include "record/perf/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "record/procfs.h"

enum { FIRST_CHUNK = 512, LARGEST_CHUNK = 32 << 10 };

static bool write_at(TraceFile *file, int flags, const void *bytes, size_t size, uint64_t offset)
{
    const int descriptor =
        file->is_open ? file->descriptor : open(file->path, O_WRONLY | O_CLOEXEC | flags, 0666);
    const ssize_t written = descriptor < 0 ? -1 : pwrite(descriptor, bytes, size, (off_t)offset);

    if (written != (ssize_t)size)
        file->header.write_errno = written < 0 ? errno : ENOSPC;
    if (descriptor >= 0 && !file->is_open)
        close(descriptor);
    return written == (ssize_t)size;
}

/* The watcher of waits finds a trace by the birth of its process. One that is gone needs only a new name. */
static char *choose_path(const char *raw, pid_t pid, uint64_t start_ns)
{
    g_autofree char *prefix = files_host_path(raw, g_get_host_name(), "");
    g_autofree char *stem = g_strdup_printf("%s-%d-" TRACE_OUTSIDE_MARK, prefix, pid);
    ProcStat stat;
    g_autofree char *path =
        procfs_stat(pid, &stat) ? g_strdup_printf("%s%" PRIu64 TRACE_SUFFIX, stem, stat.birth) : NULL;

    return path && access(path, F_OK) != 0 ? g_steal_pointer(&path)
                                           : g_strdup_printf("%s%" PRIu64 TRACE_SUFFIX, stem, start_ns);
}

void trace_file_create(TraceFile *file, const char *raw, pid_t pid, pid_t parent, uint64_t start_ns,
                       uint32_t period_us)
{
    const char padding[TRACE_FIRST_CHUNK] = {0};

    file->path = choose_path(raw, pid, start_ns);
    file->header = (TraceHeader){
        .pid = pid,
        .parent_pid = parent,
        .period_us = period_us,
        .start_realtime_ns = start_ns + (g_get_real_time() - g_get_monotonic_time()) * 1000,
        .start_monotonic_ns = start_ns,
        .size = sizeof padding,
    };
    trace_header_stamp(&file->header);
    g_strlcpy(file->header.host, g_get_host_name(), sizeof file->header.host);
    write_at(file, O_CREAT | O_EXCL, padding, sizeof padding, 0);
    trace_file_flush_header(file);
}

bool trace_file_open(TraceFile *file, const char *path, uint64_t start_ns)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (descriptor < 0)
        return false;
    *file = (TraceFile){NULL, {.start_monotonic_ns = start_ns, .size = TRACE_FIRST_CHUNK}, true, descriptor};
    trace_header_stamp(&file->header);
    trace_file_flush_header(file);
    return true;
}

void trace_file_flush_header(TraceFile *file)
{
    write_at(file, 0, &file->header, sizeof file->header, 0);
}

void trace_file_clear(TraceFile *file)
{
    if (file->is_open)
        close(file->descriptor);
    g_free(file->path);
}

/* The records first and then their commit. What fails is tried again with the next flush. */
void trace_file_flush(TraceFile *file, TraceStream *stream)
{
    const TraceChunk *chunk = stream->writer.chunk;

    if (!chunk || stream->flushed == trace_chunk_used(chunk))
        return;

    const size_t from = MAX(stream->flushed, sizeof *chunk);
    const size_t to = stream->flushed || file->is_open ? trace_chunk_used(chunk) : chunk->size;

    if (write_at(file, 0, (const char *)chunk + from, to - from, stream->offset + from) &&
        write_at(file, 0, chunk, sizeof *chunk, stream->offset)) {
        stream->flushed = trace_chunk_used(chunk);
        stream->unflushed_samples = 0;
    }
}

void trace_file_end_stream(TraceFile *file, TraceStream *stream)
{
    trace_file_flush(file, stream);
    file->header.lost_samples += stream->unflushed_samples;
    stream->unflushed_samples = stream->flushed = 0;
    g_free(g_steal_pointer(&stream->writer.chunk));
}

static void start_chunk(TraceFile *file, TraceStream *stream, uint32_t size)
{
    trace_file_end_stream(file, stream);
    trace_writer_start(&stream->writer, g_malloc0(size), size);
    stream->offset = file->header.size;
    file->header.size += size;
    if (stream->thread)
        trace_writer_append(&stream->writer, &(TraceRecord){TRACE_THREAD, .thread = *stream->thread});
}

void trace_file_append(TraceFile *file, TraceStream *stream, const TraceRecord *record)
{
    for (uint32_t size = 0; !trace_writer_append(&stream->writer, record);) {
        if (size == LARGEST_CHUNK)
            return;
        size = stream->writer.chunk ? MIN(2 * stream->writer.chunk->size, LARGEST_CHUNK) : FIRST_CHUNK;
        start_chunk(file, stream, size);
    }
    stream->unflushed_samples += record->tag == TRACE_SAMPLE;
}

/* Version 1 of a trace differs in what it lacks: its header ends before header_size, and its records have no
 * length. What is damaged or cut short in the file stays so in the copy. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "format/sink.h"
#include "format/trace_layout.h"
#include "migrate/migrate.h"

enum { HEADER_SIZE_1 = offsetof(TraceHeader, header_size), ARCHITECTURE_1 = 62 };

static const char OUT_OF_REACH_1[] = "hotloop's planner was out of reach"; /* which had no flag */

/* A letter for each field: a number, a string, or hexadecimal digits. */
static const char *const FIELDS_1[] = {[TRACE_IMAGE] = "nsssnn",      [TRACE_MODULE] = "nnnsxnn",
                                       [TRACE_THREAD] = "nnn",        [TRACE_THREAD_STATE] = "nnnnns",
                                       [TRACE_EXEC] = "ns",           [TRACE_PROBLEM] = "ss",
                                       [TRACE_COUNTERS] = "nnnnnn",   [TRACE_NOT_COUNTED] = "ns",
                                       [TRACE_COUNT] = "nnn",         [TRACE_SAVED] = "nn",
                                       [TRACE_PAUSE] = "nn",          [TRACE_REGION] = "nns",
                                       [TRACE_REGION_TIME] = "nnnnnn"};

static void skip_fields(Cursor *records, const char *fields)
{
    for (; *fields; fields++) {
        if (*fields == 's')
            cursor_string(records);
        else if (*fields == 'x')
            cursor_take(records, (cursor_uleb(records) + 1) / 2);
        else
            cursor_uleb(records);
    }
}

static void skip_sample(Cursor *records, uint8_t tag)
{
    skip_fields(records, tag & SAME_WEIGHTS ? "nn" : "nnnn");
    skip_fields(records, tag & SAME_CPU ? "n" : "nn");
    for (uint64_t added = cursor_uleb(records); added > 0 && !records->failed; added--)
        if (cursor_u8(records) == NEW_FRAME)
            skip_fields(records, "nn");
}

/* Returns false if something that is no whole record ends them. */
static bool copy_records(Sink *sink, Cursor records)
{
    while (cursor_left(&records)) {
        const uint8_t tag = cursor_u8(&records), *fields = records.at;
        const bool is_sample = (tag & TAG_MASK) == TRACE_SAMPLE;

        if (is_sample)
            skip_sample(&records, tag);
        else if (tag < G_N_ELEMENTS(FIELDS_1) && FIELDS_1[tag])
            skip_fields(&records, FIELDS_1[tag]);
        else
            return false;
        if (records.failed)
            return false;
        sink_u8(sink, tag);
        if (!is_sample)
            sink_uleb(sink, (uint64_t)(records.at - fields));
        sink_bytes(sink, fields, (size_t)(records.at - fields));
    }
    return true;
}

/* Appends SIZE bytes, of which those after the last multiple of TRACE_ALIGNMENT may be a hole. */
static bool append(int copy, const void *bytes, size_t size)
{
    return write(copy, bytes, size) == (ssize_t)size &&
           lseek(copy, (off_t)(trace_align(size) - size), SEEK_CUR) >= 0;
}

static bool copy_chunks(int copy, TraceReader *reader)
{
    const TraceChunk damaged = {CHUNK_MAGIC, TRACE_ALIGNMENT, UINT64_C(1) << 32};
    bool ok = true;

    while (ok && trace_reader_next_chunk(reader)) {
        const size_t room = 2 * cursor_left(&reader->records);
        g_autofree TraceChunk *chunk = g_malloc0(sizeof *chunk + room);
        Sink sink = {(uint8_t *)(chunk + 1), room};

        if (!copy_records(&sink, reader->records) && reader->records.end != reader->file + reader->size)
            reader->damaged_chunks++;
        g_assert(!sink_overflowed(&sink)); /* a record gains less than its own size */
        *chunk = (TraceChunk){CHUNK_MAGIC, (uint32_t)trace_align(sizeof *chunk + sink.size),
                              (uint64_t)checksum_extend(0, sink.bytes, sink.size) << 32 | sink.size};
        ok = append(copy, chunk, sizeof *chunk + sink.size);
    }
    for (uint32_t i = 0; ok && i < reader->damaged_chunks; i++)
        ok = append(copy, &damaged, sizeof damaged);
    return ok;
}

static bool copy_trace(int copy, const uint8_t *bytes, size_t size)
{
    const size_t start = trace_align(HEADER_SIZE_1);
    TraceReader reader = {.file = bytes, .size = size, .next_chunk = start, .chunk_end = start};
    TraceHeader header = {.header_size = sizeof header, .architecture = ARCHITECTURE_1};

    memcpy(&header, bytes, HEADER_SIZE_1);
    if (memmem(bytes, size, OUT_OF_REACH_1, sizeof OUT_OF_REACH_1))
        header.count_flags |= TRACE_COUNTS_OUT_OF_REACH;
    if (!append(copy, &header, sizeof header) || !copy_chunks(copy, &reader))
        return false;

    const off_t end = lseek(copy, 0, SEEK_CUR);

    header.size = (uint64_t)end + (header.size > size ? TRACE_ALIGNMENT : 0);
    return ftruncate(copy, end) == 0 && pwrite(copy, &header, sizeof header, 0) == sizeof header;
}

GMappedFile *migrate_map_trace(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    const size_t size = file ? g_mapped_file_get_length(file) : 0;
    const TraceHeader *header = size >= HEADER_SIZE_1 ? (void *)g_mapped_file_get_contents(file) : NULL;

    if (!header || memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) != 0 || header->version != 1)
        return g_steal_pointer(&file);

    const int copy = memfd_create("trace", MFD_CLOEXEC);
    GMappedFile *current = NULL;

    if (copy >= 0 && copy_trace(copy, (const uint8_t *)header, size))
        current = g_mapped_file_new_from_fd(copy, false, error);
    else
        fail_errno(error, "cannot convert %s", path);
    close(copy);
    return current;
}

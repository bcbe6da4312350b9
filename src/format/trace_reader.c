/* Bytes to records. The file may be damaged, cut short, or still growing. */
#include <string.h>

#include "format/trace_layout.h"

enum { LEAST_HEADER_SIZE = offsetof(TraceHeader, header_size) + sizeof(uint32_t) };

TraceVerdict trace_reader_start(TraceReader *reader, const void *file, size_t size, TraceHeader *header)
{
    if (size < LEAST_HEADER_SIZE)
        return TRACE_TOO_SHORT;
    *header = (TraceHeader){0};
    memcpy(header, file, size < sizeof *header ? size : sizeof *header);
    header->host[sizeof header->host - 1] = '\0';
    if (memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) != 0)
        return TRACE_FOREIGN;
    if (header->version > TRACE_VERSION)
        return TRACE_TOO_NEW;

    const size_t stored = header->header_size;

    if (stored < LEAST_HEADER_SIZE || stored > size)
        return TRACE_TOO_SHORT;
    if (stored < sizeof *header)
        memset((char *)header + stored, 0, sizeof *header - stored);

    reader->file = file;
    reader->size = size;
    reader->next_chunk = reader->chunk_end = trace_align(stored);
    reader->records = cursor_over(file, 0);
    reader->damaged_chunks = 0;
    reader->cut_short = false;
    return TRACE_READABLE;
}

static bool is_plausible(const TraceChunk *chunk)
{
    return chunk->magic == CHUNK_MAGIC && chunk->size % TRACE_ALIGNMENT == 0 &&
           trace_chunk_used(chunk) <= chunk->size;
}

/* Opens the records of the chunk at START, if they are as they were written. */
static bool open_records(TraceReader *reader, const TraceChunk *chunk, size_t start)
{
    const uint8_t *records = reader->file + start + sizeof *chunk;
    size_t committed = (uint32_t)chunk->commit, present = reader->size - start - sizeof *chunk;

    /* Where the file's end cuts a chunk there is nothing to check, and the whole records are still good. */
    if (committed <= present && checksum_extend(0, records, committed) != chunk->commit >> 32)
        return false;
    reader->cut_short |= committed > present;
    reader->records = cursor_over(records, committed <= present ? committed : present);
    history_reset(&reader->history);
    return true;
}

bool trace_reader_next_chunk(TraceReader *reader)
{
    bool in_damage = false;

    while (reader->next_chunk + sizeof(TraceChunk) <= reader->size) {
        size_t start = reader->next_chunk;
        TraceChunk chunk;

        /* No size is trusted, for it has no checksum: step over what is known to be records, and search on.
         */
        memcpy(&chunk, reader->file + start, sizeof chunk);
        reader->next_chunk += TRACE_ALIGNMENT;
        if (is_plausible(&chunk) && open_records(reader, &chunk, start)) {
            reader->next_chunk += (trace_chunk_used(&chunk) - 1) / TRACE_ALIGNMENT * TRACE_ALIGNMENT;
            reader->chunk_end = start + chunk.size;
            return true;
        }

        /* Zeros are space that was reserved and never used. A chunk's slack may hold a record that did not
         * fit. */
        bool is_slack = start < reader->chunk_end && chunk.magic != CHUNK_MAGIC;

        if ((chunk.magic || chunk.size || chunk.commit) && !is_slack &&
            (!in_damage || is_plausible(&chunk))) {
            reader->damaged_chunks++;
            in_damage = true;
        }
    }
    return false;
}

static const char *read_path(TraceReader *reader, Cursor *fields)
{
    uint64_t shared = cursor_uleb(fields);
    const char *rest = cursor_string(fields);
    size_t size = strlen(rest) + 1;

    if (shared > strlen(reader->history.path) || shared + size > sizeof reader->path) {
        cursor_fail(fields);
        return "";
    }
    memcpy(reader->path, reader->history.path, shared);
    memcpy(reader->path + shared, rest, size);
    return reader->path;
}

static const char *read_hex(TraceReader *reader, Cursor *fields)
{
    uint64_t count = cursor_uleb(fields);
    const uint8_t *bytes = cursor_take(fields, (count + 1) / 2);

    if (!bytes || count > TRACE_MAX_BUILD_ID) {
        cursor_fail(fields);
        return "";
    }
    for (size_t i = 0; i < count; i++)
        reader->build_id[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    reader->build_id[count] = '\0';
    return reader->build_id;
}

static const char *read_text(TraceReader *reader, Cursor *fields, FieldType type)
{
    if (type == FIELD_PATH)
        return read_path(reader, fields);
    return type == FIELD_HEX ? read_hex(reader, fields) : cursor_string(fields);
}

/* Fills RECORD, whose tag is known. FIELDS may end early. */
static void read_fields(TraceReader *reader, Cursor *fields, TraceRecord *record)
{
    for (const RecordField *field = trace_record_fields(record->tag); field->offset; field++) {
        const bool is_stored = cursor_left(fields) > 0;
        void *value = (char *)record + field->offset;

        if (field->type == FIELD_NUMBER)
            *(uint64_t *)value = is_stored ? cursor_uleb(fields) : 0;
        else
            *(const char **)value = is_stored ? read_text(reader, fields, field->type) : "";
    }
}

/* Returns false for a record that this hotloop does not know. */
static bool read_record(TraceReader *reader, TraceRecord *record)
{
    Cursor *records = &reader->records;
    Cursor fields = cursor_part(records, cursor_uleb(records));

    if (records->failed || !trace_record_fields(record->tag))
        return false;
    read_fields(reader, &fields, record);
    if (fields.failed)
        cursor_fail(records);
    return true;
}

static TraceFrame read_frame(Cursor *cursor, const TraceHistory *history)
{
    uint8_t slot = cursor_u8(cursor);

    if (slot != NEW_FRAME)
        return history->recent[slot];

    uint32_t module = (uint32_t)cursor_uleb(cursor);

    return trace_frame(module, cursor_uleb(cursor));
}

static void read_sample(Cursor *cursor, TraceHistory *history, uint8_t tag, TraceSample *sample)
{
    sample->time_us = history->time_us + cursor_uleb(cursor);
    sample->cpu_us = history->cpu_us + cursor_uleb(cursor);
    sample->user_us = tag & SAME_WEIGHTS ? history->user_us : cursor_uleb(cursor);
    sample->kernel_us = tag & SAME_WEIGHTS ? history->kernel_us : cursor_uleb(cursor);
    sample->cpu = tag & SAME_CPU ? history->cpu : cursor_uleb(cursor);

    uint64_t shared = cursor_uleb(cursor), added = cursor_uleb(cursor);

    if (shared > history->depth || added > TRACE_MAX_FRAMES - shared) {
        cursor_fail(cursor);
        return;
    }
    sample->end = (TraceStackEnd)(tag >> TAG_BITS & END_MASK);
    sample->shared = (uint32_t)shared;
    sample->depth = (uint32_t)(shared + added);
    sample->frames = history->frames;

    /* A copy stays in registers, where the original might be changed by any store. */
    Cursor frames = *cursor;

    for (uint64_t i = shared; i < shared + added; i++)
        history->frames[i] = read_frame(&frames, history);
    *cursor = frames;
}

bool trace_reader_next_record(TraceReader *reader, TraceRecord *record)
{
    Cursor *cursor = &reader->records;
    const bool ends_file = cursor->end == reader->file + reader->size;

    while (cursor_left(cursor)) {
        const uint8_t tag = cursor_u8(cursor);
        bool is_known = true;

        record->tag = (tag & TAG_MASK) == TRACE_SAMPLE ? TRACE_SAMPLE : (TraceTag)tag;
        if (record->tag == TRACE_SAMPLE)
            read_sample(cursor, &reader->history, tag, &record->sample);
        else
            is_known = read_record(reader, record);
        if (cursor->failed) {
            reader->damaged_chunks += !ends_file;
        } else if (is_known) {
            history_remember(&reader->history, record,
                             record->tag == TRACE_SAMPLE ? record->sample.shared : 0);
            return true;
        }
    }
    return false;
}

/* Records to bytes. This runs in the agent's signal handler. */
#include <string.h>

#include "format/trace_layout.h"

typedef struct {
    uint8_t *at, *end;
    bool full;
} Output;

static void put_byte(Output *output, uint8_t byte)
{
    if (output->at < output->end)
        *output->at++ = byte;
    else
        output->full = true;
}

static void put_number(Output *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(output, (uint8_t)(value | 0x80));
    put_byte(output, (uint8_t)value);
}

static void put_string(Output *output, const char *string)
{
    for (; *string; string++)
        put_byte(output, (uint8_t)*string);
    put_byte(output, 0);
}

static void put_path(Output *output, const char *last, const char *path)
{
    size_t shared = 0;

    while (last[shared] && last[shared] == path[shared])
        shared++;
    put_number(output, shared);
    put_string(output, path + shared);
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10) & 15;
}

static void put_hex(Output *output, const char *digits)
{
    size_t count = strlen(digits);

    put_number(output, count);
    for (size_t i = 0; i < count; i += 2)
        put_byte(output, (uint8_t)(digit_value(digits[i]) << 4 | digit_value(digits[i + 1])));
}

static void put_text(Output *output, const TraceHistory *history, FieldType type, const char *text)
{
    if (!text)
        text = "";
    if (type == FIELD_PATH)
        put_path(output, history->path, text);
    else if (type == FIELD_HEX)
        put_hex(output, text);
    else
        put_string(output, text);
}

static void put_fields(Output *output, const TraceHistory *history, const TraceRecord *record)
{
    put_byte(output, (uint8_t)record->tag);
    for (const RecordField *field = trace_record_fields(record->tag); field->offset; field++) {
        const void *value = (const char *)record + field->offset;

        if (field->type == FIELD_NUMBER)
            put_number(output, *(const uint64_t *)value);
        else
            put_text(output, history, field->type, *(const char *const *)value);
    }
}

static uint32_t frames_in_common(const TraceHistory *history, const TraceSample *sample)
{
    uint32_t count = 0;

    while (count < history->depth && count < sample->depth && history->frames[count] == sample->frames[count])
        count++;
    return count;
}

static void put_frame(Output *output, const TraceHistory *history, TraceFrame frame)
{
    uint8_t place = recent_place(frame);

    if (history->recent[place] == frame) {
        put_byte(output, place);
        return;
    }
    put_byte(output, NEW_FRAME);
    put_number(output, trace_frame_module(frame));
    put_number(output, trace_frame_address(frame));
}

static void put_sample(Output *output, const TraceHistory *history, const TraceSample *sample,
                       uint32_t shared)
{
    bool same_weights = sample->user_us == history->user_us && sample->kernel_us == history->kernel_us;
    bool same_cpu = sample->cpu == history->cpu;

    put_byte(output, (uint8_t)(TRACE_SAMPLE | sample->end << TAG_BITS | (same_weights ? SAME_WEIGHTS : 0) |
                               (same_cpu ? SAME_CPU : 0)));
    put_number(output, sample->time_us - history->time_us);
    put_number(output, sample->cpu_us - history->cpu_us);
    if (!same_weights) {
        put_number(output, sample->user_us);
        put_number(output, sample->kernel_us);
    }
    if (!same_cpu)
        put_number(output, sample->cpu);
    put_number(output, shared);
    put_number(output, sample->depth - shared);
    for (uint32_t i = shared; i < sample->depth; i++)
        put_frame(output, history, sample->frames[i]);
}

void trace_writer_start(TraceWriter *writer, void *memory, uint32_t size)
{
    TraceChunk *chunk = memory;

    /* One store, so that a kill leaves the header whole or absent. */
    chunk->commit = 0;
    __atomic_store_n((uint64_t *)memory, (uint64_t)size << 32 | CHUNK_MAGIC, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    writer->chunk = chunk;
    history_reset(&writer->history);
}

bool trace_writer_append(TraceWriter *writer, const TraceRecord *record)
{
    TraceChunk *chunk = writer->chunk;

    if (!chunk)
        return false;

    uint8_t *start = (uint8_t *)chunk + trace_chunk_used(chunk);
    Output output = {start, (uint8_t *)chunk + chunk->size, false};
    uint32_t shared = 0;

    if (record->tag == TRACE_SAMPLE) {
        shared = frames_in_common(&writer->history, &record->sample);
        put_sample(&output, &writer->history, &record->sample, shared);
    } else {
        put_fields(&output, &writer->history, record);
    }
    if (output.full)
        return false;
    history_remember(&writer->history, record, shared);

    size_t size = (size_t)(output.at - start);
    uint64_t checksum = checksum_extend((uint32_t)(chunk->commit >> 32), start, size);

    __atomic_store_n(&chunk->commit, checksum << 32 | ((uint32_t)chunk->commit + size), __ATOMIC_RELEASE);
    return true;
}

/* Records to bytes. This runs in the agent's signal handler. */
#include <link.h>
#include <string.h>

#include "format/sink.h"
#include "format/trace_layout.h"

static void put_path(Sink *sink, const char *last, const char *path)
{
    size_t shared = 0;

    while (last[shared] && last[shared] == path[shared])
        shared++;
    sink_uleb(sink, shared);
    sink_string(sink, path + shared);
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10) & 15;
}

static void put_hex(Sink *sink, const char *digits)
{
    size_t count = strlen(digits);

    sink_uleb(sink, count);
    for (size_t i = 0; i < count; i += 2)
        sink_u8(sink, (uint8_t)(digit_value(digits[i]) << 4 | digit_value(digits[i + 1])));
}

static void put_text(Sink *sink, const TraceHistory *history, FieldType type, const char *text)
{
    if (!text)
        text = "";
    if (type == FIELD_PATH)
        put_path(sink, history->path, text);
    else if (type == FIELD_HEX)
        put_hex(sink, text);
    else
        sink_string(sink, text);
}

static void put_fields(Sink *sink, const TraceHistory *history, const TraceRecord *record)
{
    for (const RecordField *field = trace_record_fields(record->tag); field->offset; field++) {
        const void *value = (const char *)record + field->offset;

        if (field->type == FIELD_NUMBER)
            sink_uleb(sink, *(const uint64_t *)value);
        else
            put_text(sink, history, field->type, *(const char *const *)value);
    }
}

static void put_record(Sink *sink, const TraceHistory *history, const TraceRecord *record)
{
    Sink measure = {0};

    put_fields(&measure, history, record);
    sink_u8(sink, (uint8_t)record->tag);
    sink_uleb(sink, measure.size);
    put_fields(sink, history, record);
}

static uint32_t frames_in_common(const TraceHistory *history, const TraceSample *sample)
{
    uint32_t count = 0;

    while (count < history->depth && count < sample->depth && history->frames[count] == sample->frames[count])
        count++;
    return count;
}

static void put_frame(Sink *sink, const TraceHistory *history, TraceFrame frame)
{
    uint8_t slot = recent_slot(frame);

    if (history->recent[slot] == frame) {
        sink_u8(sink, slot);
        return;
    }
    sink_u8(sink, NEW_FRAME);
    sink_uleb(sink, trace_frame_module(frame));
    sink_uleb(sink, trace_frame_address(frame));
}

static void put_sample(Sink *sink, const TraceHistory *history, const TraceSample *sample, uint32_t shared)
{
    bool same_weights = sample->user_us == history->user_us && sample->kernel_us == history->kernel_us;
    bool same_cpu = sample->cpu == history->cpu;

    sink_u8(sink, (uint8_t)(TRACE_SAMPLE | sample->end << TAG_BITS | (same_weights ? SAME_WEIGHTS : 0) |
                            (same_cpu ? SAME_CPU : 0)));
    sink_uleb(sink, sample->time_us - history->time_us);
    sink_uleb(sink, sample->cpu_us - history->cpu_us);
    if (!same_weights) {
        sink_uleb(sink, sample->user_us);
        sink_uleb(sink, sample->kernel_us);
    }
    if (!same_cpu)
        sink_uleb(sink, sample->cpu);
    sink_uleb(sink, shared);
    sink_uleb(sink, sample->depth - shared);
    for (uint32_t i = shared; i < sample->depth; i++)
        put_frame(sink, history, sample->frames[i]);
}

void trace_header_stamp(TraceHeader *header)
{
    /* The linker's name for the ELF header of the file that holds this code. */
    extern const ElfW(Ehdr) own_elf_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

    memcpy(header->magic, TRACE_MAGIC, sizeof header->magic);
    header->version = TRACE_VERSION;
    header->header_size = sizeof *header;
    header->architecture = own_elf_header.e_machine;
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

    const size_t used = trace_chunk_used(chunk);
    Sink sink = {(uint8_t *)chunk + used, chunk->size - used};
    uint32_t shared = 0;

    if (record->tag == TRACE_SAMPLE) {
        shared = frames_in_common(&writer->history, &record->sample);
        put_sample(&sink, &writer->history, &record->sample, shared);
    } else {
        put_record(&sink, &writer->history, record);
    }
    if (sink_overflowed(&sink))
        return false;
    history_remember(&writer->history, record, shared);

    uint64_t checksum = checksum_extend((uint32_t)(chunk->commit >> 32), sink.bytes, sink.size);

    __atomic_store_n(&chunk->commit, checksum << 32 | ((uint32_t)chunk->commit + sink.size),
                     __ATOMIC_RELEASE);
    return true;
}

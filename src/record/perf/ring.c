/* The layouts are those of perf_event_open(2), for RING_SAMPLE_TYPE. */
#include "record/perf/ring.h"

#include "record/perf/native/sampled_registers.h"

/* Begins a sample, and ends every other record. */
typedef struct {
    uint32_t pid, tid;
    uint64_t time_ns, source;
} Origin;

/* Copies from OFFSET in the oldest record, which may wrap around. */
static void peek(const Ring *ring, size_t offset, void *out, size_t size)
{
    const struct perf_event_mmap_page *control = ring->control;
    const uint8_t *data = (const uint8_t *)control + control->data_offset;
    size_t start = (control->data_tail + offset) % control->data_size;
    size_t first = MIN(size, control->data_size - start);

    memcpy(out, data + start, first);
    memcpy((uint8_t *)out + first, data, size - first);
}

static Origin peek_origin(const Ring *ring, struct perf_event_header *header)
{
    Origin origin;

    peek(ring, 0, header, sizeof *header);
    peek(ring, header->type == PERF_RECORD_SAMPLE ? sizeof *header : header->size - sizeof origin, &origin,
         sizeof origin);
    return origin;
}

uint64_t ring_next_time(const Ring *ring)
{
    struct perf_event_header header;

    if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->control->data_tail)
        return UINT64_MAX;
    return peek_origin(ring, &header).time_ns;
}

static uint64_t read_long(Cursor *body)
{
    return cursor_uint(body, sizeof(uint64_t));
}

static pid_t read_id(Cursor *body)
{
    return (pid_t)cursor_uint(body, sizeof(uint32_t));
}

static RingRecordKind read_snapshot(Cursor *body, Snapshot *snapshot)
{
    cursor_take(body, sizeof(Origin));
    if (read_long(body) != PERF_SAMPLE_REGS_ABI_64)
        return RING_OTHER;
    snapshot->registers = sampled_registers_read(body);

    const uint64_t room = read_long(body);

    snapshot->stack = cursor_take(body, room);
    snapshot->size = read_long(body);
    snapshot->is_cut = snapshot->size == room;
    return RING_SAMPLE;
}

static CodeMapping read_mapping(Cursor *body)
{
    CodeMapping mapping;

    cursor_take(body, 2 * sizeof(uint32_t));
    mapping.start = read_long(body);
    mapping.end = mapping.start + read_long(body);
    mapping.offset = read_long(body);
    mapping.path = cursor_string(body);
    return mapping;
}

static RingRecordKind read_body(const struct perf_event_header *header, Cursor *body, RingRecord *entry)
{
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        entry->sample.in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        return read_snapshot(body, &entry->sample.snapshot);
    case PERF_RECORD_SWITCH:
        return header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RING_SWITCH_OUT : RING_SWITCH_IN;
    case PERF_RECORD_FORK:
        entry->child.pid = read_id(body);
        entry->pid = read_id(body);
        entry->child.tid = read_id(body);
        entry->tid = read_id(body);
        return RING_FORK;
    case PERF_RECORD_COMM: /* one thread may name another */
        entry->pid = read_id(body);
        entry->tid = read_id(body);
        entry->name = cursor_string(body);
        return header->misc & PERF_RECORD_MISC_COMM_EXEC ? RING_EXEC : RING_NAME;
    case PERF_RECORD_MMAP:
        entry->mapping = read_mapping(body);
        return RING_MAPPING;
    case PERF_RECORD_EXIT:
        return RING_EXIT;
    case PERF_RECORD_LOST:
        read_long(body);
        entry->lost = read_long(body);
        return RING_LOSS;
    default:
        return RING_OTHER;
    }
}

RingRecord ring_take(Ring *ring, uint8_t *buffer)
{
    struct perf_event_header header;
    const Origin origin = peek_origin(ring, &header);
    RingRecord entry = {RING_OTHER,        ring->cpu,      (pid_t)origin.pid,
                        (pid_t)origin.tid, origin.time_ns, origin.source};
    Cursor body = cursor_over(buffer, header.size - sizeof header);

    peek(ring, sizeof header, buffer, header.size - sizeof header);
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + header.size, __ATOMIC_RELEASE);
    entry.kind = read_body(&header, &body, &entry);
    if (body.failed)
        entry.kind = RING_OTHER;
    return entry;
}

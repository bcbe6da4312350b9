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

static NewsKind read_snapshot(Cursor *body, Snapshot *snapshot)
{
    cursor_take(body, sizeof(Origin));
    if (read_long(body) != PERF_SAMPLE_REGS_ABI_64)
        return NEWS_OTHER;
    snapshot->registers = sampled_registers_read(body);

    const uint64_t room = read_long(body);

    snapshot->stack = cursor_take(body, room);
    snapshot->size = read_long(body);
    snapshot->is_cut = snapshot->size == room;
    return NEWS_SAMPLE;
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

static NewsKind read_body(const struct perf_event_header *header, Cursor *body, News *news)
{
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        news->sample.in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        return read_snapshot(body, &news->sample.snapshot);
    case PERF_RECORD_SWITCH:
        return header->misc & PERF_RECORD_MISC_SWITCH_OUT ? NEWS_SWITCH_OUT : NEWS_SWITCH_IN;
    case PERF_RECORD_FORK:
        news->child.pid = read_id(body);
        news->pid = read_id(body);
        news->child.tid = read_id(body);
        news->tid = read_id(body);
        return NEWS_FORK;
    case PERF_RECORD_COMM: /* one thread may name another */
        news->pid = read_id(body);
        news->tid = read_id(body);
        news->name = cursor_string(body);
        return header->misc & PERF_RECORD_MISC_COMM_EXEC ? NEWS_EXEC : NEWS_NAME;
    case PERF_RECORD_MMAP:
        news->mapping = read_mapping(body);
        return NEWS_MAPPING;
    case PERF_RECORD_EXIT:
        return NEWS_EXIT;
    case PERF_RECORD_LOST:
        read_long(body);
        news->lost = read_long(body);
        return NEWS_LOSS;
    default:
        return NEWS_OTHER;
    }
}

News ring_take(Ring *ring, uint8_t *buffer)
{
    struct perf_event_header header;
    const Origin origin = peek_origin(ring, &header);
    News news = {NEWS_OTHER, ring->cpu, (pid_t)origin.pid, (pid_t)origin.tid, origin.time_ns, origin.source};
    Cursor body = cursor_over(buffer, header.size - sizeof header);

    peek(ring, sizeof header, buffer, header.size - sizeof header);
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + header.size, __ATOMIC_RELEASE);
    news.kind = read_body(&header, &body, &news);
    if (body.failed)
        news.kind = NEWS_OTHER;
    return news;
}

/* A record is a header of three little-endian 32-bit words (magic and version, size of the body, checksum of
 * the body) and a body: tag, time, pid and the tag's fields. Numbers are ULEB128, and strings end with a NUL.
 */
#include "format/build_log.h"

#include <link.h>

#include "format/cursor.h"
#include "format/sink.h"
#include "format/trace_layout.h"

/* Its first byte occurs in no UTF-8 text, so the search for it after damage seldom stops in vain. */
enum { MAGIC = 0xf8 | 'H' << 8 | 'B' << 16, MAGIC_SIZE = 3 };
enum { WORD = 4, HEADER_SIZE = 3 * WORD };

extern const ElfW(Ehdr) own_elf_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static void put_body(Sink *sink, const BuildRecord *record)
{
    sink_uleb(sink, record->tag);
    sink_uleb(sink, record->time_ns);
    sink_uleb(sink, record->pid);
    switch (record->tag) {
    case BUILD_OBSERVER:
        sink_uleb(sink, record->observer.method);
        sink_uleb(sink, record->observer.realtime_ns);
        sink_uleb(sink, record->observer.cpus);
        sink_uleb(sink, record->observer.memory_kb);
        sink_string(sink, record->observer.host);
        sink_uleb(sink, own_elf_header.e_machine);
        break;
    case BUILD_START:
        sink_uleb(sink, record->start.parent_pid);
        break;
    case BUILD_EXEC:
        sink_string(sink, record->exec.executable);
        sink_string(sink, record->exec.directory);
        sink_uleb(sink, record->exec.arguments_size);
        sink_bytes(sink, record->exec.arguments, record->exec.arguments_size);
        break;
    case BUILD_MEMORY:
        sink_uleb(sink, record->memory.rss_kb);
        break;
    case BUILD_END:
        sink_uleb(sink, record->end.user_ns);
        sink_uleb(sink, record->end.kernel_ns);
        sink_uleb(sink, record->end.max_rss_kb);
        sink_uleb(sink, record->end.status);
        sink_uleb(sink, record->end.outlived_build);
        break;
    }
}

size_t build_log_encode(const BuildRecord *record, void *buffer, size_t capacity)
{
    Sink sink = {buffer, capacity, HEADER_SIZE};

    put_body(&sink, record);
    if (sink_overflowed(&sink))
        return sink.size;

    const size_t size = sink.size - HEADER_SIZE;
    const uint32_t header[] = {MAGIC | BUILD_LOG_VERSION << 8 * MAGIC_SIZE, (uint32_t)size,
                               checksum_extend(0, sink.bytes + HEADER_SIZE, size)};

    for (size_t i = 0; i < HEADER_SIZE; i++)
        sink.bytes[i] = (uint8_t)(header[i / WORD] >> 8 * (i % WORD));
    return sink.size;
}

static void read_observer(Cursor *body, BuildObserver *observer)
{
    observer->method = cursor_uleb(body);
    observer->realtime_ns = cursor_uleb(body);
    observer->cpus = cursor_uleb(body);
    observer->memory_kb = cursor_uleb(body);
    observer->host = cursor_string(body);
    observer->architecture = cursor_left(body) ? cursor_uleb(body) : 0;
    if (observer->method > OBSERVED_BY_LAUNCHER)
        cursor_fail(body);
}

static void read_exec(Cursor *body, BuildExec *exec)
{
    exec->executable = cursor_string(body);
    exec->directory = cursor_string(body);
    exec->arguments_size = cursor_uleb(body);
    exec->arguments = (const char *)cursor_take(body, exec->arguments_size);
    if (exec->arguments && exec->arguments_size && exec->arguments[exec->arguments_size - 1])
        cursor_fail(body);
}

static void read_end(Cursor *body, BuildEnd *end)
{
    end->user_ns = cursor_uleb(body);
    end->kernel_ns = cursor_uleb(body);
    end->max_rss_kb = cursor_uleb(body);
    end->status = cursor_uleb(body);
    end->outlived_build = cursor_uleb(body);
}

/* A record of an unknown kind gets the tag 0. */
static bool read_body(Cursor body, BuildRecord *record)
{
    *record = (BuildRecord){.tag = cursor_u8(&body)};
    record->time_ns = cursor_uleb(&body);
    record->pid = cursor_uleb(&body);
    switch (record->tag) {
    case BUILD_OBSERVER:
        read_observer(&body, &record->observer);
        break;
    case BUILD_START:
        record->start.parent_pid = cursor_uleb(&body);
        break;
    case BUILD_EXEC:
        read_exec(&body, &record->exec);
        break;
    case BUILD_MEMORY:
        record->memory.rss_kb = cursor_uleb(&body);
        break;
    case BUILD_END:
        read_end(&body, &record->end);
        break;
    default:
        record->tag = 0;
    }
    return !body.failed;
}

/* Advances the reader only if a sound record starts where it stands. */
static bool read_record(BuildLogReader *reader, BuildRecord *record)
{
    Cursor cursor = cursor_over(reader->next, (size_t)(reader->end - reader->next));

    if (cursor_uint(&cursor, MAGIC_SIZE) != MAGIC || cursor_u8(&cursor) > BUILD_LOG_VERSION)
        return false;

    const size_t size = cursor_uint(&cursor, WORD);
    const uint64_t checksum = cursor_uint(&cursor, WORD);
    const uint8_t *body = cursor_take(&cursor, size);

    if (cursor.failed || !read_body(cursor_over(body, size), record) ||
        checksum_extend(0, body, size) != checksum)
        return false;
    reader->next = cursor.at;
    return true;
}

bool build_log_next(BuildLogReader *reader, BuildRecord *record)
{
    for (bool in_damage = false; reader->next < reader->end;) {
        const bool is_sound = read_record(reader, record);

        if (is_sound && record->tag)
            return true;
        reader->damaged_stretches += !is_sound && !in_damage;
        reader->next += !is_sound;
        in_damage = !is_sound;
    }
    return false;
}

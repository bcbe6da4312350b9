#include "record/waits/wait_log_writer.h"

#include <fcntl.h>
#include <unistd.h>

/* While nothing changes, a kill of hotloop loses this much of the waiting at most. */
enum { HEARTBEAT_US = 250000 };

enum { MOST_FRAMES = 1 << 16 };

struct WaitLogWriter {
    int descriptor; /* -1 after a write has failed */
    const CodeFiles *files;
    GHashTable *modules; /* the numbers that are in the log */
    GHashTable *frames;  /* WaitLogFrame → its number */
    GByteArray *pending;
    WaitLogLook look;
    uint64_t written_us;
};

static guint hash_frame(const void *key)
{
    const WaitLogFrame *frame = key;

    return (guint)((frame->frame + (frame->caller << 24)) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean same_frame(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(WaitLogFrame)) == 0;
}

WaitLogWriter *wait_log_writer_open(const char *trace, const CodeFiles *files)
{
    g_autofree char *path = g_strconcat(trace, WAIT_LOG_SUFFIX, NULL);
    const int descriptor =
        access(trace, F_OK) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;

    if (descriptor < 0)
        return NULL;

    WaitLogWriter *writer = g_new(WaitLogWriter, 1);

    *writer =
        (WaitLogWriter){descriptor, files, g_hash_table_new(NULL, NULL),
                        g_hash_table_new_full(hash_frame, same_frame, g_free, NULL), g_byte_array_new()};
    return writer;
}

static void note(WaitLogWriter *writer, const WaitLogRecord *record)
{
    uint8_t bytes[WAIT_LOG_LONGEST];

    g_byte_array_append(writer->pending, bytes, (guint)wait_log_encode(record, bytes));
}

static void write_out(WaitLogWriter *writer)
{
    uint8_t look[WAIT_LOG_LONGEST];
    GByteArray *pending = writer->pending;

    g_byte_array_prepend(
        pending, look,
        (guint)wait_log_encode(
            &(WaitLogRecord){WAIT_LOG_LOOK, .numbers = {writer->look.before_us, writer->look.now_us}}, look));
    if (writer->descriptor >= 0 && write(writer->descriptor, pending->data, pending->len) != pending->len) {
        close(writer->descriptor);
        writer->descriptor = -1;
    }
    g_byte_array_set_size(pending, 0);
    writer->written_us = writer->look.now_us;
}

void wait_log_writer_close(WaitLogWriter *writer)
{
    if (!writer)
        return;
    writer->look.before_us = writer->look.now_us;
    write_out(writer);
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    g_hash_table_unref(writer->modules);
    g_hash_table_unref(writer->frames);
    g_byte_array_unref(writer->pending);
    g_free(writer);
}

static uint64_t number_frame(WaitLogWriter *writer, WaitLogFrame frame)
{
    const uint32_t module = trace_frame_module(frame.frame);
    gsize number = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->frames, &frame));

    if (number || g_hash_table_size(writer->frames) == MOST_FRAMES)
        return number;
    if (module && g_hash_table_add(writer->modules, GUINT_TO_POINTER(module)))
        note(writer,
             &(WaitLogRecord){WAIT_LOG_MODULE, .module = code_files_numbered(writer->files, module)->module});
    note(writer, &(WaitLogRecord){WAIT_LOG_FRAME, .numbers = {frame.caller, frame.frame}});
    number = g_hash_table_size(writer->frames) + 1;
    g_hash_table_insert(writer->frames, g_memdup2(&frame, sizeof frame), GSIZE_TO_POINTER(number));
    return number;
}

uint64_t wait_log_writer_stack(WaitLogWriter *writer, const TraceSample *sample)
{
    uint64_t stack = 0;

    for (uint32_t i = 0; i < sample->depth && (stack || i == 0); i++)
        stack = number_frame(writer, (WaitLogFrame){stack, sample->frames[i]});
    return stack;
}

void wait_log_writer_thread(WaitLogWriter *writer, WaitLogThread thread)
{
    note(writer, &(WaitLogRecord){WAIT_LOG_THREAD, .thread = thread});
}

void wait_log_writer_end_look(WaitLogWriter *writer, WaitLogLook look)
{
    writer->look = look;
    if (writer->pending->len || look.now_us - writer->written_us >= HEARTBEAT_US)
        write_out(writer);
}

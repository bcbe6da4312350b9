#include "record/waits/notebook.h"

#include <fcntl.h>
#include <unistd.h>

/* While nothing changes, a kill of hotloop loses this much of the waiting at most. */
enum { HEARTBEAT_US = 250000 };

enum { MOST_FRAMES = 1 << 16 };

struct Notebook {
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

Notebook *notebook_open(const char *trace, const CodeFiles *files)
{
    g_autofree char *path = g_strconcat(trace, WAIT_LOG_SUFFIX, NULL);
    const int descriptor =
        access(trace, F_OK) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;

    if (descriptor < 0)
        return NULL;

    Notebook *notebook = g_new(Notebook, 1);

    *notebook = (Notebook){descriptor, files, g_hash_table_new(NULL, NULL),
                           g_hash_table_new_full(hash_frame, same_frame, g_free, NULL), g_byte_array_new()};
    return notebook;
}

static void note(Notebook *notebook, const WaitLogRecord *record)
{
    uint8_t bytes[WAIT_LOG_LONGEST];

    g_byte_array_append(notebook->pending, bytes, (guint)wait_log_encode(record, bytes));
}

static void write_out(Notebook *notebook)
{
    uint8_t look[WAIT_LOG_LONGEST];
    GByteArray *pending = notebook->pending;

    g_byte_array_prepend(
        pending, look,
        (guint)wait_log_encode(
            &(WaitLogRecord){WAIT_LOG_LOOK, .numbers = {notebook->look.before_us, notebook->look.now_us}},
            look));
    if (notebook->descriptor >= 0 &&
        write(notebook->descriptor, pending->data, pending->len) != pending->len) {
        close(notebook->descriptor);
        notebook->descriptor = -1;
    }
    g_byte_array_set_size(pending, 0);
    notebook->written_us = notebook->look.now_us;
}

void notebook_close(Notebook *notebook)
{
    if (!notebook)
        return;
    notebook->look.before_us = notebook->look.now_us;
    write_out(notebook);
    if (notebook->descriptor >= 0)
        close(notebook->descriptor);
    g_hash_table_unref(notebook->modules);
    g_hash_table_unref(notebook->frames);
    g_byte_array_unref(notebook->pending);
    g_free(notebook);
}

static uint64_t number_frame(Notebook *notebook, WaitLogFrame frame)
{
    const uint32_t module = trace_frame_module(frame.frame);
    gsize number = GPOINTER_TO_SIZE(g_hash_table_lookup(notebook->frames, &frame));

    if (number || g_hash_table_size(notebook->frames) == MOST_FRAMES)
        return number;
    if (module && g_hash_table_add(notebook->modules, GUINT_TO_POINTER(module)))
        note(notebook, &(WaitLogRecord){WAIT_LOG_MODULE,
                                        .module = code_files_numbered(notebook->files, module)->module});
    note(notebook, &(WaitLogRecord){WAIT_LOG_FRAME, .numbers = {frame.caller, frame.frame}});
    number = g_hash_table_size(notebook->frames) + 1;
    g_hash_table_insert(notebook->frames, g_memdup2(&frame, sizeof frame), GSIZE_TO_POINTER(number));
    return number;
}

uint64_t notebook_stack(Notebook *notebook, const TraceSample *sample)
{
    uint64_t stack = 0;

    for (uint32_t i = 0; i < sample->depth && (stack || i == 0); i++)
        stack = number_frame(notebook, (WaitLogFrame){stack, sample->frames[i]});
    return stack;
}

void notebook_thread(Notebook *notebook, WaitLogThread thread)
{
    note(notebook, &(WaitLogRecord){WAIT_LOG_THREAD, .thread = thread});
}

void notebook_end_look(Notebook *notebook, WaitLogLook look)
{
    notebook->look = look;
    if (notebook->pending->len || look.now_us - notebook->written_us >= HEARTBEAT_US)
        write_out(notebook);
}

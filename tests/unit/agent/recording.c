#include "recording.h"

#include <sys/wait.h>
#include <unistd.h>

#include "agent/process/environment.h"
#include "scratch.h"

static const char *directory;

void recording_await(pid_t pid)
{
    int status = -1;

    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

void recording_run(void (*test)(void))
{
    g_autoptr(Scratch) scratch = scratch_new();

    fflush(NULL);

    const pid_t child = fork();

    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true); /* or a failure would go on to the next test here too */
        directory = scratch;
        test();
        _exit(0);
    }
    recording_await(child);
}

const char *recording_directory(void)
{
    return directory;
}

void recording_start(const char *settings)
{
    g_autofree char *where = g_strconcat(TRACE_DIRECTORY_VARIABLE "=", directory, NULL);
    g_autofree char *how = g_strconcat(TRACE_SETTINGS_VARIABLE "=", settings, NULL);

    assert_true(store_open(environment_start((char *[]){where, how, NULL})));
    window_start();
}

Thread *recording_enter_thread(void)
{
    Thread *thread = threads_take();

    thread->number = store_header()->threads++;
    thread->tid = (uint32_t)gettid();
    stream_set_thread(&thread->stream, (TraceThread){thread->number, thread->tid, 0});
    window_admit(thread);
    threads_set_self(thread);
    COLLECTORS_CALL(enter_thread, thread);
    return thread;
}

GArray *recording_read(TraceTag tag)
{
    GArray *records = g_array_new(false, false, sizeof(TraceRecord));
    static TraceReader reader;
    TraceHeader header;
    TraceRecord record;
    char *bytes; /* the records point into them */
    size_t size;

    assert_true(g_file_get_contents(store_path(), &bytes, &size, NULL));
    assert_int_equal(trace_reader_start(&reader, bytes, size, &header), TRACE_READABLE);
    while (trace_reader_next_chunk(&reader))
        while (trace_reader_next_record(&reader, &record))
            if (record.tag == tag)
                g_array_append_val(records, record);
    assert_int_equal(reader.damaged_chunks, 0);
    return records;
}

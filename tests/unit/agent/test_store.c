/* The trace file and its chunks, as a reader finds them without any closing. */
#include <sys/stat.h>
#include <unistd.h>

#include "recording.h"

static bool append_sample(Stream *stream, uint64_t time_us)
{
    const TraceFrame frames[] = {trace_frame(1, 0x1000), trace_frame(1, time_us * 977)};

    return stream_append(
        stream, &(TraceRecord){TRACE_SAMPLE, .sample = {.time_us = time_us, .depth = 2, .frames = frames}});
}

static Stream *new_stream(uint64_t number)
{
    Stream *stream = g_new0(Stream, 1);

    stream_set_thread(stream, (TraceThread){.number = number});
    return stream;
}

static void set_limit(int resource, rlim_t soft)
{
    struct rlimit limit;

    assert_int_equal(getrlimit(resource, &limit), 0);
    limit.rlim_cur = soft;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

PROCESS_TEST(two_streams_keep_every_record_and_waste_little)
{
    enum { SAMPLES = 40000 };
    Stream *streams[] = {new_stream(0), new_stream(1)};
    uint64_t next[] = {0, 1};
    struct stat file;

    recording_start("");
    for (uint64_t i = 0; i < SAMPLES; i++)
        assert_true(append_sample(streams[i % 2], i));

    const GArray *samples = recording_read(TRACE_SAMPLE);

    assert_int_equal(samples->len, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++) {
        const uint64_t time_us = RECORD(samples, i)->sample.time_us;

        assert_int_equal(time_us, next[time_us % 2]);
        next[time_us % 2] += 2;
    }
    assert_int_equal(stat(store_path(), &file), 0);
    assert_int_equal(file.st_size, store_header()->size);
    assert_true((uint64_t)file.st_size < (stream_used(streams[0]) + stream_used(streams[1])) * 9 / 8 + 1024);
}

PROCESS_TEST(a_limit_on_the_size_of_files_ends_the_trace_and_not_the_process)
{
    Stream *stream = new_stream(0);
    uint64_t written = 0;

    recording_start("");
    set_limit(RLIMIT_FSIZE, 8192);
    while (append_sample(stream, written))
        written++;
    assert_in_range(written, 100, 8192);
    assert_int_equal(store_header()->write_errno, EFBIG);
    assert_int_equal(recording_read(TRACE_SAMPLE)->len, written);
}

PROCESS_TEST(records_wait_for_a_descriptor_and_count_as_lost_meanwhile)
{
    const uint64_t limit = system_limit(RLIMIT_NOFILE);
    Stream *stream = new_stream(0);

    recording_start("");
    set_limit(RLIMIT_NOFILE, 0);
    for (uint64_t i = 0; i < 5; i++)
        assert_true(append_sample(stream, i));
    assert_int_equal(store_header()->lost_samples, 5);
    assert_int_equal(store_header()->write_errno, EMFILE);

    set_limit(RLIMIT_NOFILE, limit);
    stream_catch_up(stream);
    assert_int_equal(store_header()->lost_samples, 0);
    assert_int_equal(store_header()->write_errno, 0);
    assert_int_equal(recording_read(TRACE_SAMPLE)->len, 5);
}

PROCESS_TEST(the_next_program_continues_the_trace_and_a_child_begins_its_own)
{
    bool noted = false;

    recording_start("");
    store_note_problem_once(&noted, "first", "");
    store_note_problem_once(&noted, "again", "");
    store_forget();
    assert_true(store_open(recording_directory()));
    store_note_problem("second", "");

    const pid_t child = fork();

    if (child == 0) {
        assert_false(store_is_ours());
        assert_true(store_open_in_child(recording_directory()));
        assert_int_equal(store_header()->parent_pid, getppid());
        store_note_problem("child", "");
        assert_int_equal(recording_read(TRACE_PROBLEM)->len, 1);
        assert_false(store_open_in_child("/nonexistent"));
        _exit(0);
    }
    recording_await(child);

    const GArray *problems = recording_read(TRACE_PROBLEM);

    assert_int_equal(problems->len, 2);
    assert_string_equal(RECORD(problems, 0)->problem.message, "first");
    assert_string_equal(RECORD(problems, 1)->problem.message, "second");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_streams_keep_every_record_and_waste_little),
        cmocka_unit_test(a_limit_on_the_size_of_files_ends_the_trace_and_not_the_process),
        cmocka_unit_test(records_wait_for_a_descriptor_and_count_as_lost_meanwhile),
        cmocka_unit_test(the_next_program_continues_the_trace_and_a_child_begins_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

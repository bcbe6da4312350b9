#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "format/replay_log.h"
#include "format/trace_layout.h"

static uint8_t bytes[512];

static const ReplayRecord MODULE = {REPLAY_MODULE, .module = {3, .path = "/lib/a.so", "beef", 10, 20}};
static const ReplayRecord CAPTURE = {
    REPLAY_CAPTURE, .capture = {3, 0x1234, .time_us = UINT64_MAX, 2, {(const uint8_t *)"a\0b", 3}}};

static Sink two_records(void)
{
    Sink sink = {bytes, sizeof bytes};

    replay_log_put_start(&sink);
    replay_log_put(&sink, &MODULE);
    replay_log_put(&sink, &CAPTURE);
    return sink;
}

static void put_by_hand(Sink *sink, uint8_t tag, const char *fields, uint8_t size)
{
    const uint32_t checksum = checksum_extend(0, (const uint8_t *)fields, size);

    sink_u8(sink, tag);
    sink_u8(sink, size);
    sink_bytes(sink, fields, size);
    sink_bytes(sink, &checksum, sizeof checksum);
}

static int count_records(size_t size)
{
    Cursor log = cursor_over(bytes, size);
    int count = 0;

    for (bool is_log = replay_log_start(&log); is_log && replay_log_next(&log, &(ReplayRecord){0});)
        count++;
    return count;
}

static void test_records_come_back(void **state)
{
    Cursor log = cursor_over(bytes, two_records().size);
    ReplayRecord record;

    (void)state;
    assert_true(replay_log_start(&log) && replay_log_next(&log, &record));
    assert_string_equal(record.module.path, "/lib/a.so");
    assert_int_equal(record.module.file_mtime_ns, 20);
    assert_true(replay_log_next(&log, &record));
    assert_int_equal(record.capture.time_us, UINT64_MAX);
    assert_int_equal(record.capture.measurement.size, 3);
    assert_memory_equal(record.capture.measurement.bytes, "a\0b", 3);
    assert_false(replay_log_next(&log, &record) || log.failed);
}

static void test_other_versions_of_records_are_read(void **state)
{
    Sink sink = {bytes, sizeof bytes};
    ReplayRecord record;

    (void)state;
    put_by_hand(&sink, 99, "unknown", 7);
    put_by_hand(&sink, REPLAY_MODULE, "\1a\0b\0\2\3more", 11);
    put_by_hand(&sink, REPLAY_MODULE, "\2", 1);

    Cursor log = cursor_over(bytes, sink.size);

    assert_true(replay_log_next(&log, &record));
    assert_int_equal(record.module.file_mtime_ns, 3);
    assert_true(replay_log_next(&log, &record));
    assert_string_equal(record.module.build_id, "");
    assert_int_equal(record.module.file_mtime_ns, 0);
}

static void test_damage_keeps_the_records_before_it(void **state)
{
    const size_t size = two_records().size;

    (void)state;
    assert_int_equal(count_records(size), 2);
    assert_int_equal(count_records(size - 1), 1);
    bytes[size - 7] ^= 1;
    assert_int_equal(count_records(size), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_records_come_back),
        cmocka_unit_test(test_other_versions_of_records_are_read),
        cmocka_unit_test(test_damage_keeps_the_records_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

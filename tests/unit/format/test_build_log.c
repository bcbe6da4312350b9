#include "format/build_log.h"
#include "unit.h"

enum { RECORDS = 3 };

TEST(damage_to_any_byte_loses_that_record_alone)
{
    uint8_t log[256];
    size_t size = 0;

    for (uint64_t pid = 0; pid < RECORDS; pid++)
        size +=
            build_log_encode(&(BuildRecord){BUILD_EXEC, 5, pid, .exec = {"/bin/cc", "/src", "cc\0a.c", 7}},
                             log + size, sizeof log - size);
    for (size_t damaged = 0; damaged < size; damaged++) {
        BuildLogReader reader = {log, log + size};
        BuildRecord record;

        log[damaged] ^= 0x10;
        for (uint64_t pid = 0; pid < RECORDS; pid++) {
            if (pid == damaged / (size / RECORDS))
                continue;
            assert_true(build_log_next(&reader, &record));
            assert_int_equal(record.pid, pid);
            assert_memory_equal(record.exec.arguments, "cc\0a.c", 7);
        }
        assert_false(build_log_next(&reader, &record));
        assert_int_equal(reader.damaged_stretches, 1);
        log[damaged] ^= 0x10;
    }
}

TEST(a_record_of_an_unknown_kind_is_skipped_and_is_no_damage)
{
    uint8_t log[256];
    size_t size = build_log_encode(&(BuildRecord){(BuildTag)99, 5, 1}, log, sizeof log);
    BuildRecord record = {BUILD_OBSERVER, 6, 2, .observer = {.host = "node"}};

    size += build_log_encode(&record, log + size, sizeof log - size);

    BuildLogReader reader = {log, log + size};

    assert_true(build_log_next(&reader, &record));
    assert_string_equal(record.observer.host, "node");
    assert_int_not_equal(record.observer.architecture, 0);
    assert_int_equal(reader.damaged_stretches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_any_byte_loses_that_record_alone),
        cmocka_unit_test(a_record_of_an_unknown_kind_is_skipped_and_is_no_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

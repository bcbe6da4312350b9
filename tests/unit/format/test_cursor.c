#include "format/cursor.h"
#include "unit.h"

/* The examples of the DWARF 5 standard, tables 7.7 and 7.8. */
TEST(reads_leb128_as_dwarf_defines_it)
{
    const uint8_t bytes[] = {2, 127, 0x80, 1, 0xb9, 100, 0x7e, 0xff, 0, 0x81, 0x7f, 0xff, 0x7e};
    Cursor cursor = cursor_over(bytes, sizeof bytes);

    assert_int_equal(cursor_uleb(&cursor), 2);
    assert_int_equal(cursor_uleb(&cursor), 127);
    assert_int_equal(cursor_uleb(&cursor), 128);
    assert_int_equal(cursor_uleb(&cursor), 12857);
    assert_int_equal(cursor_sleb(&cursor), -2);
    assert_int_equal(cursor_sleb(&cursor), 127);
    assert_int_equal(cursor_sleb(&cursor), -127);
    assert_int_equal(cursor_sleb(&cursor), -129);
    assert_false(cursor.failed);
}

TEST(a_failure_lasts_and_says_where_it_was)
{
    const uint8_t bytes[] = {1, 2, 3};
    Cursor cursor = cursor_over(bytes, sizeof bytes);

    assert_int_equal(cursor_uint(&cursor, 2), 0x201);
    assert_int_equal(cursor_uint(&cursor, 2), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_ptr_equal(cursor.at, bytes + 2);
}

TEST(refuses_what_does_not_end)
{
    const uint8_t bytes[12] = "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80";
    Cursor number = cursor_over(bytes, sizeof bytes), string = number;

    assert_int_equal(cursor_uleb(&number), 0);
    assert_true(number.failed);
    assert_string_equal(cursor_string(&string), "");
    assert_true(string.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_leb128_as_dwarf_defines_it),
        cmocka_unit_test(a_failure_lasts_and_says_where_it_was),
        cmocka_unit_test(refuses_what_does_not_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

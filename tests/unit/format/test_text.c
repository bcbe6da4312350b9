/* The agent's strings, against libc's. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/text.h"
#include "unit.h"

TEST(formatting_cuts_as_snprintf_does)
{
    for (size_t size = 1; size < 48; size++) {
        char *ours = malloc(size), whole[48];
        const size_t length = text_format(ours, size, "%s/%lu-%lu%s.x", "100%s", 0UL, UINT64_MAX, "");

        snprintf(whole, sizeof whole, "%s/%lu-%lu%s.x", "100%s", 0UL, UINT64_MAX, "");
        whole[size - 1] = '\0';
        assert_string_equal(ours, whole);
        assert_int_equal(length, strlen(whole));
        free(ours);
    }
}

TEST(strings_are_taken_apart)
{
    assert_int_equal(text_number(text_find("VmPeak: 1\nVmHWM:\t  420 kB", "\nVmHWM:")), 420);
    assert_int_equal(text_number(text_find("VmPeak: 1", "VmHWM:")), 0);
    assert_string_equal(text_after_last("1 (a) b) S", ')'), " S");
    assert_null(text_after("LD", "LD_PRELOAD"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatting_cuts_as_snprintf_does),
        cmocka_unit_test(strings_are_taken_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The threads' blocks of counters, and their sums. */
#include <unistd.h>

#include "agent/count/blocks.h"
#include "recording.h"

enum { NEAR = PLAN_FIRST_COUNTER, FAR = 100 * PLAN_PAGE + 8 };

static Block *start(void)
{
    recording_start("");
    assert_null(blocks_start());
    return blocks_own();
}

static void count(Block *block, uint64_t offset, uint64_t amount)
{
    *(uint64_t *)((char *)block + offset) += amount;
}

static uint64_t sum_at(uint64_t offset)
{
    uint64_t sum = 0;

    blocks_sum(offset, 1, &sum);
    return sum;
}

PROCESS_TEST(a_range_is_in_every_block_and_counts_outlive_their_thread)
{
    Block *own = start(), *earlier = blocks_take();

    assert_true(blocks_extend(FAR, 8));

    Block *later = blocks_take();

    count(own, FAR, 1);
    count(earlier, FAR, 20);
    count(later, FAR, 300);
    blocks_give_back(earlier);
    assert_ptr_equal(blocks_take(), earlier);
    count(earlier, FAR, 4000);
    assert_int_equal(sum_at(FAR), 4321);
    assert_int_equal(sum_at(NEAR), 0);
    assert_int_equal(store_header()->count_flags, 0);
}

PROCESS_TEST(skipping_zeros_misses_no_count)
{
    start();
    assert_true(blocks_extend(NEAR, FAR));
    count(blocks_take(), FAR, 1);
    assert_in_range(blocks_skip_zeros(NEAR, NEAR + FAR), NEAR, FAR);
    assert_int_equal(blocks_skip_zeros(FAR, NEAR + FAR), FAR);
}

PROCESS_TEST(what_is_counted_in_a_pause_is_dropped)
{
    Block *own = start();

    count(own, NEAR, 1);
    window_set_paused(true);

    Block *other = blocks_take();

    count(own, NEAR, 1000);
    count(other, NEAR, 1000);
    assert_int_equal(sum_at(NEAR), 1);
    window_set_paused(false);
    count(own, NEAR, 2);
    count(other, NEAR, 4);
    assert_int_equal(sum_at(NEAR), 7);
}

PROCESS_TEST(counts_that_the_file_cannot_take_stay_in_memory)
{
    Block *own = start();

    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FAR / 2, FAR / 2}), 0);
    assert_true(blocks_extend(FAR, 8));
    count(own, FAR, 5);
    window_set_paused(true);
    count(own, FAR, 1000);
    window_set_paused(false);
    count(own, FAR, 6);
    assert_int_equal(sum_at(FAR), 11);
    assert_int_equal(store_header()->count_flags, TRACE_COUNTS_VOLATILE);
}

PROCESS_TEST(a_forked_child_counts_from_zero_and_apart)
{
    Block *own = start();

    count(own, NEAR, 1);
    count(blocks_take(), NEAR, 2);

    const pid_t child = fork();

    if (child == 0) {
        assert_true(store_open_in_child(recording_directory()));
        blocks_after_fork();
        assert_ptr_equal(blocks_own(), own);
        count(own, NEAR, 40);
        assert_int_equal(sum_at(NEAR), 40);
        _exit(0);
    }
    recording_await(child);
    assert_int_equal(sum_at(NEAR), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_is_in_every_block_and_counts_outlive_their_thread),
        cmocka_unit_test(skipping_zeros_misses_no_count),
        cmocka_unit_test(what_is_counted_in_a_pause_is_dropped),
        cmocka_unit_test(counts_that_the_file_cannot_take_stay_in_memory),
        cmocka_unit_test(a_forked_child_counts_from_zero_and_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The weights of samples, and their thinning, under a kernel that ticks every 4 ms. */
#include "agent/sampling/sample_rate.h"
#include "recording.h"

enum { TICK_US = 4000, SIGNALS = 100000 };

static SampleRate rate = {.random = 1};

static void start(const char *settings, uint32_t period_us)
{
    recording_start(settings);
    store_header()->tick_us = TICK_US;
    store_header()->period_us = period_us;
    sample_rate_start();
}

/* Of signals that each weigh one tick, a quarter of it in the kernel. */
static void assert_thinned_to(uint64_t period_us)
{
    uint64_t total_us = 0;

    for (int i = 0; i < SIGNALS; i++) {
        TraceSample sample = {.user_us = 3000, .kernel_us = 1000};

        if (sample_rate_weigh(&rate, true, &sample)) {
            assert_int_equal(sample.user_us, period_us / 4 * 3);
            assert_int_equal(sample.kernel_us, period_us / 4);
            total_us += period_us;
        }
    }
    /* Three standard errors at the longest period. */
    assert_in_range(total_us, SIGNALS * TICK_US * 0.95, SIGNALS * TICK_US * 1.05);
}

PROCESS_TEST(at_the_ticks_rate_every_sample_keeps_its_weight)
{
    TraceSample sample = {.user_us = 1, .kernel_us = 2};

    start("", TICK_US);
    assert_true(sample_rate_weigh(&rate, true, &sample));
    assert_int_equal(sample.user_us, 1);
    assert_int_equal(sample.kernel_us, 2);
}

PROCESS_TEST(a_lower_rate_keeps_the_sum_and_every_long_call)
{
    TraceSample call = {.kernel_us = 250000};

    start(",rate=10", 100000);
    assert_thinned_to(100000);
    assert_true(sample_rate_weigh(&rate, true, &call));
    assert_int_equal(call.kernel_us, 250000);
}

PROCESS_TEST(a_perf_timers_signal_weighs_one_period_of_user_time)
{
    TraceSample sample = {.user_us = TICK_US, .kernel_us = TICK_US};

    start(",rate=2000", 500);
    assert_true(sample_rate_weigh(&rate, false, &sample));
    assert_int_equal(sample.user_us, 500);
    assert_int_equal(sample.kernel_us, 0);
}

PROCESS_TEST(past_a_quarter_of_the_bound_each_32nd_halves_the_rate)
{
    start(",max-size=32000", TICK_US);
    sample_rate_continue(&rate, true, 7999);
    assert_thinned_to(TICK_US);
    sample_rate_continue(&rate, true, 1);
    assert_thinned_to(2 * TICK_US);
    sample_rate_continue(&rate, true, 2000);
    assert_thinned_to(8 * TICK_US);
    assert_int_equal(store_header()->halvings, 3);

    sample_rate_continue(&rate, true, 1000000);
    sample_rate_weigh(&rate, true, &(TraceSample){0});
    assert_int_equal(store_header()->halvings, TRACE_MAX_HALVINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_the_ticks_rate_every_sample_keeps_its_weight),
        cmocka_unit_test(a_lower_rate_keeps_the_sum_and_every_long_call),
        cmocka_unit_test(a_perf_timers_signal_weighs_one_period_of_user_time),
        cmocka_unit_test(past_a_quarter_of_the_bound_each_32nd_halves_the_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* When the process is measured, and the clocks that stand still when it is not. */
#include "recording.h"

enum { HOUR_MS = 3600 * 1000 };

static void start_with_times(int64_t opens_ms, int64_t closes_ms)
{
    const int64_t now_ns = g_get_real_time() * 1000;

    recording_start(
        g_strdup_printf(",opens=%ld,closes=%ld", now_ns + opens_ms * 1000000, now_ns + closes_ms * 1000000));
}

/* From the threads' streams and the notes, in the order of time: p for a pause and r for a resumption. */
static const char *switches(void)
{
    GArray *records = recording_read(TRACE_PAUSE);
    char *letters = g_malloc0(records->len + 1);

    for (size_t i = 0; i < records->len; i++) {
        size_t place = 0;

        for (size_t j = 0; j < records->len; j++)
            place += RECORD(records, j)->pause.time_us < RECORD(records, i)->pause.time_us;
        letters[place] = RECORD(records, i)->pause.paused ? 'p' : 'r';
    }
    return letters;
}

static uint64_t measured_cpu_us(const Thread *thread)
{
    return stopwatch_read(&thread->cpu, system_thread_clock_us(0, CLOCK_EXACT));
}

static void compute_for_us(uint64_t duration_us)
{
    const uint64_t end_us = system_thread_clock_us(0, CLOCK_EXACT) + duration_us;

    while (system_thread_clock_us(0, CLOCK_EXACT) < end_us)
        continue;
}

TEST(a_stopwatch_adds_up_the_stretches_in_which_it_runs)
{
    Stopwatch watch = 0;

    stopwatch_set(&watch, true, 100);
    stopwatch_set(&watch, true, 110);
    stopwatch_set(&watch, false, 130);
    assert_int_equal(stopwatch_read(&watch, 500), 30);
    stopwatch_set(&watch, true, 1000);
    assert_int_equal(stopwatch_read(&watch, 1005), 35);
}

PROCESS_TEST(a_pause_stops_the_clocks)
{
    recording_start("");

    const Thread *thread = recording_enter_thread();

    assert_true(window_is_open());
    window_set_paused(true);
    window_set_paused(true);
    assert_false(window_is_open());
    assert_true(trace_is_paused(store_header()));

    const uint64_t elapsed_us = window_advance(), cpu_us = measured_cpu_us(thread);

    compute_for_us(2000);
    assert_int_equal(window_advance(), elapsed_us);
    assert_int_equal(measured_cpu_us(thread), cpu_us);

    window_set_paused(false);
    compute_for_us(2000);
    assert_in_range(measured_cpu_us(thread), cpu_us + 2000, system_thread_clock_us(0, CLOCK_EXACT) - 2000);
    assert_string_equal(switches(), "pr");
}

PROCESS_TEST(resuming_does_not_open_the_window_before_its_time)
{
    start_with_times(HOUR_MS, 2 * HOUR_MS);
    window_set_paused(false);
    assert_false(window_is_open());
    assert_int_equal(window_advance(), 0);
    assert_string_equal(switches(), "p");
    assert_in_range(store_header()->resume_due_ms, HOUR_MS - 60000, HOUR_MS + 60000);
    assert_in_range(store_header()->pause_due_ms, 2 * HOUR_MS - 60000, 2 * HOUR_MS + 60000);
}

PROCESS_TEST(a_process_that_starts_after_the_window_is_never_measured)
{
    start_with_times(-2000, -1000);
    assert_false(window_is_open());
    assert_string_equal(switches(), "p");
    assert_int_equal(store_header()->resume_due_ms, 0);
}

PROCESS_TEST(a_sleeper_notes_the_closing_at_the_time_when_it_was_due)
{
    start_with_times(-1000, 500);
    recording_enter_thread();

    const uint64_t due_ms = store_header()->pause_due_ms; /* 0 if even the start came too late */

    g_usleep(600 * 1000);
    assert_false(window_is_open());
    assert_string_equal(switches(), "p");
    assert_int_equal(RECORD(recording_read(TRACE_PAUSE), 0)->pause.time_us / 1000, due_ms ? due_ms - 1 : 0);
    assert_in_range(window_advance(), 0, 500 * 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopwatch_adds_up_the_stretches_in_which_it_runs),
        cmocka_unit_test(a_pause_stops_the_clocks),
        cmocka_unit_test(resuming_does_not_open_the_window_before_its_time),
        cmocka_unit_test(a_process_that_starts_after_the_window_is_never_measured),
        cmocka_unit_test(a_sleeper_notes_the_closing_at_the_time_when_it_was_due),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

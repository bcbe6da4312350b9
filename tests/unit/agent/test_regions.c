/* Named regions, given samples whose CPU times are known. */
#include "agent/collectors/regions.h"
#include "recording.h"

extern Collector regions_collector;

static Thread *thread;

static void sample_after(uint64_t passed_us, uint32_t depth)
{
    static uint64_t cpu_us;

    cpu_us += passed_us;
    COLLECTORS_CALL(sample, thread, &(Sample){.record = &(TraceSample){.cpu_us = cpu_us, .depth = depth}});
}

static void start(void)
{
    static Collector *const table[] = {&regions_collector};

    recording_start("");
    collectors_install(table, COUNT_OF(table));
    thread = recording_enter_thread();
    sample_after(1000000000, 1);
}

static void begin(const char *name)
{
    regions_begin(name, strlen(name));
}

/* NAME<PARENT:CALLS,SAMPLES,CPU_US for each region. */
static const char *summary(void)
{
    threads_write_all_states(true);

    const GArray *regions = recording_read(TRACE_REGION), *times = recording_read(TRACE_REGION_TIME);
    GString *text = g_string_new("");

    for (size_t i = 0; i < regions->len; i++) {
        const TraceRegion *region = &RECORD(regions, i)->region;
        TraceRegionTime sum = {0};

        for (size_t j = 0; j < times->len; j++) {
            const TraceRegionTime *time = &RECORD(times, j)->region_time;

            if (time->region == region->number) {
                sum.calls += time->calls;
                sum.samples += time->samples;
                sum.cpu_us += time->cpu_us;
            }
        }
        g_string_append(text, region->name);
        for (size_t j = 0; j < i; j++)
            if (RECORD(regions, j)->region.number == region->parent)
                g_string_append_printf(text, "<%s", RECORD(regions, j)->region.name);
        g_string_append_printf(text, ":%lu,%lu,%lu ", sum.calls, sum.samples, sum.cpu_us);
    }
    return text->str;
}

PROCESS_TEST(a_sample_counts_for_the_innermost_region_and_is_written_once)
{
    start();
    for (int i = 0; i < 3; i++) {
        begin("step");
        sample_after(10, 1);
        regions_begin("solver", 5);
        sample_after(100, 0); /* no stack, so its time waits */
        sample_after(200, 1);
        regions_end();
        regions_end();
        sample_after(5000, 1);
    }
    begin("solve");
    assert_string_equal(summary(), "step:3,3,30 solve<step:3,3,900 solve:1,0,0 ");
    assert_string_equal(summary(), "step:3,3,30 solve<step:3,3,900 solve:1,0,0 ");
    assert_int_equal(recording_read(TRACE_PROBLEM)->len, 0);
}

PROCESS_TEST(a_call_in_a_pause_is_not_counted)
{
    start();
    window_set_paused(true);
    begin("setup");
    regions_end();
    assert_string_equal(summary(), "setup:0,0,0 ");
}

PROCESS_TEST(regions_beyond_the_limits_count_for_the_one_around_them)
{
    start();
    begin("outer");
    for (int i = 0; i < 1100; i++) {
        begin(g_strdup_printf("%d", i));
        sample_after(i < 1023 ? 0 : 1, 1);
        regions_end();
    }
    assert_true(g_str_has_prefix(summary(), "outer:1,77,77 0<outer:1,0,0 "));
    assert_int_equal(recording_read(TRACE_REGION)->len, 1024);
    assert_int_equal(recording_read(TRACE_PROBLEM)->len, 1);
}

PROCESS_TEST(deep_nesting_unwinds_and_one_end_too_many_is_noted)
{
    start();
    for (int i = 0; i < 40; i++)
        begin("deep");
    for (int i = 0; i < 40; i++)
        regions_end();
    assert_int_equal(recording_read(TRACE_REGION)->len, 32);
    assert_int_equal(recording_read(TRACE_PROBLEM)->len, 1);
    regions_end();
    assert_int_equal(recording_read(TRACE_PROBLEM)->len, 2);
}

PROCESS_TEST(a_long_name_is_cut_between_characters)
{
    GString *name = g_string_new("");

    start();
    for (int i = 0; i < 100; i++)
        g_string_append(name, "é");
    begin(name->str);
    assert_string_equal(RECORD(recording_read(TRACE_REGION), 0)->region.name, g_strndup(name->str, 126));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_counts_for_the_innermost_region_and_is_written_once),
        cmocka_unit_test(a_call_in_a_pause_is_not_counted),
        cmocka_unit_test(regions_beyond_the_limits_count_for_the_one_around_them),
        cmocka_unit_test(deep_nesting_unwinds_and_one_end_too_many_is_noted),
        cmocka_unit_test(a_long_name_is_cut_between_characters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

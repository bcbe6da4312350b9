/* The estimates for loops and for the run, against figures worked out by hand. */
#include <math.h>

#include "table_reader.h"
#include "unit.h"

/* With 256-bit vectors, and one process of 10 s. */
static Run *avx2_run(void)
{
    Run *run = run_builder_new();

    run_host(run, 0)->vector_bits = 256;
    run_builder_memory(run);
    run_builder_process(run, "/app", NONE, NONE);
    return run;
}

/* Half of its 12 instructions are scalar arithmetic on doubles. The pointer holds until the next loop. */
static Loop *add_loop(Run *run, const char *function, double seconds)
{
    const Id id = run_builder_loop(run, function, NONE, 10, 20);
    g_autofree char *stack = g_strdup_printf("main %s#%d", function, id);
    Loop *loop = run_loop(run, id);

    loop->instructions = 12;
    loop->dp_flops = 6;
    loop->paths = 1;
    run_builder_time(run, stack, seconds, 0);
    run_builder_capture(run, id, 4);
    return loop;
}

static void check_loop(const Run *run, double if_fp, double if_fully, const char *remark)
{
    g_autoptr(Table) table = run_builder_table(run, &WHAT_IFS_TABLE);

    assert_int_equal(table->rows->len, 1);
    assert_close(number_at(table, 0, "speedup_fp_vectorized"), if_fp);
    assert_close(number_at(table, 0, "speedup_fully_vectorized"), if_fully);
    assert_string_equal(text_at(table, 0, "remark"), remark);
}

static double metric(const Run *run, const char *name)
{
    g_autoptr(Table) summary = run_builder_table(run, &SUMMARY_TABLE);

    return number_at(summary, row_with(summary, "metric", name), "value");
}

TEST(a_scalar_loop_gains_by_its_lanes)
{
    g_autoptr(Run) run = avx2_run();
    Loop *loop = add_loop(run, "relax", 10);

    check_loop(run, 12 / (6 + 1.5), 4, "scalar");
    loop->divisions = 1;
    check_loop(run, 23 / (6 + 17.0 / 4), 4, "scalar");
    loop->divisions = loop->dp_flops = 0;
    loop->sp_flops = 6;
    check_loop(run, 12 / (6 + 0.75), 8, "scalar");
}

TEST(a_fused_multiply_add_is_one_instruction)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10)->fused = 3;
    check_loop(run, 12 / (9 + 0.75), 4, "scalar");
}

TEST(a_vector_loop_gains_only_the_width_that_it_lacks)
{
    g_autoptr(Run) run = avx2_run();
    Loop *loop = add_loop(run, "relax", 10);

    loop->dp_flops = loop->vector_flops = 24;
    loop->vector_bits = 256;
    check_loop(run, 1, 1, "full width already");
    assert_close(metric(run, "speedup_fully_vectorized"), 1);
    assert_true(isnan(metric(run, "loops_for_80pct_fully_vectorized")));

    run_host(run, 0)->vector_bits = 512;
    check_loop(run, 12.0 / 9, 2, "narrow vectors");
    loop->gathers = 1;
    check_loop(run, 23.0 / 20, 23 / 17.5, "narrow vectors");
}

TEST(a_loop_that_waits_for_memory_gains_nothing)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "triad", 10);
    run_builder_access(run, 12, 64, 1 << 30);
    run_builder_count(run, 0, 2000000000, 100);
    check_loop(run, 1, 1, "bound by loads");
}

TEST(vectors_gain_only_until_memory_sets_the_pace)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    run_builder_access(run, 12, 8, 1 << 30);
    run_builder_count(run, 0, 10000000000, 100);
    check_loop(run, 12 / (6 + 1.5), 2, "scalar");
}

TEST(dependent_iterations_gain_nothing)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    run_capture(run, 0)->carried = CARRIED_RECURRENCE;
    check_loop(run, 1, 1, "dependent iterations");
}

TEST(a_loop_fills_no_more_lanes_than_it_has_trips)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    run_builder_count(run, 0, 10000000000, 5000000000);
    check_loop(run, 12.0 / 9, 2, "few trips");
}

TEST(an_estimate_is_the_forecast_of_the_finding)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);

    g_autoptr(Table) findings = run_builder_table(run, &FINDINGS_TABLE);

    assert_close(number_at(findings, row_with(findings, "code", "scalar-loop"), "gain_s"),
                 10 - 10 / metric(run, "speedup_fully_vectorized"));
}

TEST(without_a_replay_there_is_no_estimate)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    g_array_set_size(run->captures, 0);
    assert_true(isnan(metric(run, "speedup_fully_vectorized")));
}

TEST(the_run_follows_amdahls_law)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "third", 1);
    add_loop(run, "first", 4);
    add_loop(run, "second", 3);
    add_loop(run, "libopenblas.so.0:dgemm_kernel", 1);
    add_loop(run, "integers", 1)->dp_flops = 0;

    g_autoptr(Table) table = run_builder_table(run, &WHAT_IFS_TABLE);
    const double left_s[] = {7, 4.75, 4};

    assert_int_equal(table->rows->len, 3);
    assert_string_equal(text_at(table, 0, "function"), "first");
    for (int row = 0; row < 3; row++)
        assert_close(number_at(table, row, "run_speedup_fully_vectorized"), 10 / left_s[row]);
    assert_close(metric(run, "speedup_fully_vectorized"), 2.5);
    assert_close(metric(run, "speedup_fp_vectorized"), 10.0 / 7);
    assert_close(metric(run, "loops_for_80pct_fully_vectorized"), 2);
}

TEST(the_run_gains_until_another_thread_is_the_longest)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    run_builder_thread(run, 1);
    run_builder_time(run, "work", 4, 0);
    run_builder_time(run, "work libgomp.so.1:GOMP_barrier", 6, 0);
    assert_close(metric(run, "speedup_fully_vectorized"), 10.0 / 4);
}

TEST(time_off_the_cpu_does_not_shrink)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 2);
    assert_close(metric(run, "speedup_fully_vectorized"), 10 / 8.5);
}

TEST(without_the_width_of_the_vectors_there_is_no_estimate)
{
    g_autoptr(Run) run = avx2_run();

    add_loop(run, "relax", 10);
    run_host(run, 0)->vector_bits = NONE;
    assert_true(isnan(metric(run, "speedup_fully_vectorized")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scalar_loop_gains_by_its_lanes),
        cmocka_unit_test(a_fused_multiply_add_is_one_instruction),
        cmocka_unit_test(a_vector_loop_gains_only_the_width_that_it_lacks),
        cmocka_unit_test(a_loop_that_waits_for_memory_gains_nothing),
        cmocka_unit_test(vectors_gain_only_until_memory_sets_the_pace),
        cmocka_unit_test(dependent_iterations_gain_nothing),
        cmocka_unit_test(a_loop_fills_no_more_lanes_than_it_has_trips),
        cmocka_unit_test(an_estimate_is_the_forecast_of_the_finding),
        cmocka_unit_test(without_a_replay_there_is_no_estimate),
        cmocka_unit_test(the_run_follows_amdahls_law),
        cmocka_unit_test(the_run_gains_until_another_thread_is_the_longest),
        cmocka_unit_test(time_off_the_cpu_does_not_shrink),
        cmocka_unit_test(without_the_width_of_the_vectors_there_is_no_estimate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* FLOPs, their speed and what is missing from them, against answers worked out by hand. */
#include <math.h>

#include "table_reader.h"
#include "tables/screen.h"
#include "unit.h"

#define G(count) ((int64_t)(count)*1000000000)

enum { OUTER, BODY, REMAINDER };

static Id function_of(const Run *run, const char *name)
{
    for (Id id = 0; id < rows_in(run->functions); id++)
        if (g_str_equal(run_function(run, id)->name, name))
            return id;
    fail_msg("no function %s", name);
    return NONE;
}

static void patch_everything(Run *run)
{
    for (Id id = 0; id < rows_in(run->processes); id++)
        run_process(run, id)->counting = COUNTING_EXACT;
    for (Id id = 0; id < rows_in(run->process_modules); id++)
        run_process_module(run, id)->patched = true;
    for (Id id = 0; id < rows_in(run->functions); id++)
        run_function(run, id)->arithmetic = ARITHMETIC_COUNTED;
}

/* Three threads share two cores of 20 DP GFLOPS for 10 s. Of 20 s of user time, 12 are in the vector body, 1
 * in its remainder, 2 in a function that was refused, and 5 in one without arithmetic. */
static Run *counted_run(void)
{
    Run *run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    run_builder_loop(run, "relax", NONE, 10, 20);
    run_builder_loop(run, "relax", OUTER, 12, 14);
    run_builder_loop(run, "relax", OUTER, 12, 14);
    run_builder_loop(run, "brief", NONE, 30, 31);
    run_loop(run, REMAINDER)->source_loop = BODY;
    run_builder_time(run, "main relax#1", 4, 0);
    run_builder_time(run, "main relax#2", 1, 0);
    run_builder_time(run, "main odd", 2, 1);
    run_builder_thread(run, 1);
    run_builder_time(run, "main relax#1", 4, 0);
    run_builder_time(run, "main", 5, 0);
    run_builder_thread(run, 2);
    run_builder_time(run, "main relax#1", 4, 0);
    g_array_set_size(run->thread_cpus, 0);
    run_add_thread_cpu(run, &(ThreadCpu){0, 0, 1});
    run_add_thread_cpu(run, &(ThreadCpu){1, 1, 1});
    run_host(run, 0)->sp_peak_mflops = 40000;
    run_host(run, 0)->dp_peak_mflops = 20000;

    const Id relax = function_of(run, "relax");
    Function *odd = run_function(run, function_of(run, "odd"));

    patch_everything(run);
    run_function(run, function_of(run, "main"))->arithmetic = ARITHMETIC_NONE;
    odd->arithmetic = ARITHMETIC_REFUSED;
    odd->refusal = "no room for a patch";
    run_add_count(run, &(Count){0, relax, OUTER, {0, 0, 0, 0, NONE, 100, 1}});
    run_add_count(run, &(Count){0, relax, BODY, {0, G(60), 0, G(60), G(30), 5000, 100}});
    run_add_count(run, &(Count){0, relax, REMAINDER, {0, G(4), 0, 0, G(2), 300, 100}, true});
    run_add_count(run, &(Count){0, function_of(run, "brief"), NONE, {G(8), 0, G(2), 0, 0, 0, 0}});
    return run;
}

static void assert_empty(const Table *table, int row, const char *key)
{
    assert_true(row >= 0 && isnan(number_at(table, row, key)));
}

TEST(the_breakdown_divides_by_elapsed_time_and_by_the_cores_in_use)
{
    g_autoptr(Run) run = counted_run();
    g_autoptr(Table) table = run_builder_table(run, &FLOPS_TABLE);
    g_autoptr(Table) summary = run_builder_table(run, &SUMMARY_TABLE);

    assert_close(number_at(table, 0, "scalar_gflops"), 0.6);
    assert_close(number_at(table, 0, "peak_gflops"), 80);
    assert_close(number_at(table, 1, "vector_gflops"), 6);
    assert_close(number_at(table, 1, "core_usage_pct"), 16);
    assert_close(number_at(table, 2, "total_gflops"), 7.2);
    assert_close(number_at(table, 2, "vectorization_pct"), 100 * 62.0 / 72);
    assert_close(number_at(table, 2, "counted_pct"), 90);
    assert_empty(table, 2, "peak_gflops");
    assert_empty(table, 2, "core_usage_pct");
    assert_close(number_at(summary, row_with(summary, "metric", "peak_pct"), "value"), 17);
}

TEST(threads_that_share_a_core_do_not_make_a_loop_faster)
{
    g_autoptr(Run) run = counted_run();
    g_autoptr(Table) table = run_builder_table(run, &LOOPS_TABLE);

    assert_close(number_at(table, 0, "gflops"), 64 / 6.5);
    assert_close(number_at(table, 0, "flops"), 0);
    assert_empty(table, 0, "bytes");
    assert_empty(table, 1, "gflops");
    assert_close(number_at(table, 1, "inclusive_flops"), 64e9);
    assert_close(number_at(table, 2, "gflops"), 10);
    assert_close(number_at(table, 2, "peak_pct"), 25);
    assert_close(number_at(table, 2, "trips"), 50);
    assert_close(number_at(table, 2, "inflated"), false);
    assert_close(number_at(table, 3, "peak_pct"), 20); /* of one core */
    assert_close(number_at(table, 3, "inflated"), true);
}

TEST(what_is_unknown_is_empty_and_what_has_no_arithmetic_is_zero)
{
    g_autoptr(Run) run = counted_run();
    g_autoptr(Table) table = run_builder_table(run, &LOOPS_TABLE);
    g_autoptr(Table) missing = run_builder_table(run, &NOT_COUNTED_TABLE);
    g_autoptr(Table) warnings = run_builder_table(run, &WARNINGS_TABLE);

    assert_empty(table, row_with(table, "name", "odd"), "flops");
    assert_close(number_at(table, row_with(table, "name", "main"), "flops"), 0);
    assert_empty(table, row_with(table, "name", "main"), "bytes");
    assert_close(number_at(table, row_with(table, "name", "brief"), "flops"), 8e9);
    assert_empty(table, row_with(table, "name", "brief"), "gflops");
    assert_int_equal(missing->rows->len, 1);
    assert_string_equal(text_at(missing, 0, "reason"), "no room for a patch");
    assert_close(number_at(missing, 0, "time_pct"), 10);
    assert_true(row_with(warnings, "code", "not-counted") >= 0);
}

TEST(a_function_that_one_process_did_not_count_has_no_speed)
{
    g_autoptr(Run) run = counted_run();
    Process *refused = run_process(run, run_builder_process(run, "/app", NONE, NONE));

    refused->counting = COUNTING_EXACT;
    refused->refusal = "it uses %gs";
    run_builder_time(run, "main relax#1", 5, 0);

    g_autoptr(Table) table = run_builder_table(run, &LOOPS_TABLE);

    assert_close(number_at(table, 0, "inclusive_flops"), 64e9);
    assert_empty(table, 0, "gflops");
    assert_string_equal(text_at(table, 0, "not_counted"), "it uses %gs");
}

TEST(merged_loops_add_up)
{
    g_autoptr(Run) run = counted_run();
    g_autoptr(RunModel) model = run_model_new(run, &(ModelOptions){.by_source = true});
    g_autoptr(Table) table = table_make(&LOOPS_TABLE, model);

    assert_close(number_at(table, 2, "flops"), 64e9);
    assert_close(number_at(table, 2, "vectorized_pct"), 100 * 60.0 / 64);
    assert_close(number_at(table, 2, "iterations"), 5300);
}

TEST(the_screen_marks_an_inflated_loop_and_names_the_remedy)
{
    g_autoptr(Run) run = counted_run();
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Screen) screen = screen_of_run(model, "run");

    assert_string_equal(screen->speed->pdata[0], "at least 7.20 GFLOPS");
    assert_string_equal(screen->speed->pdata[1], "at least 17.0% of the peak of 2 cores");
    assert_int_equal(text_at(screen->tables->pdata[1], 0, "label")[0], 'L');
    assert_int_equal(text_at(screen->tables->pdata[1], 1, "label")[0], '*');
    assert_non_null(g_strrstr(screen->footnote, "--flops off"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_breakdown_divides_by_elapsed_time_and_by_the_cores_in_use),
        cmocka_unit_test(threads_that_share_a_core_do_not_make_a_loop_faster),
        cmocka_unit_test(what_is_unknown_is_empty_and_what_has_no_arithmetic_is_zero),
        cmocka_unit_test(a_function_that_one_process_did_not_count_has_no_speed),
        cmocka_unit_test(merged_loops_add_up),
        cmocka_unit_test(the_screen_marks_an_inflated_loop_and_names_the_remedy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

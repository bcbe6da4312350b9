/* Roofs, and the loops beneath them, against answers worked out by hand. */
#include <math.h>

#include "analyze/hosts.h"
#include "table_reader.h"
#include "unit.h"

#define G(count) ((int64_t)((count)*1e9))

/* Arithmetic and the first two caches scale to all 8 cores; the L3 to 4, and memory to 1.5. */
static const Ceilings MACHINE = {{10, 50, 100, 10, 25, 50, 200, 100, 60, 20},
                                 {80, 400, 800, 80, 200, 400, 1600, 800, 240, 30},
                                 .cores = 8};

static void patch_modules(Run *run)
{
    for (Id id = 0; id < rows_in(run->process_modules); id++)
        run_process_module(run, id)->patched = true;
}

/* One loop, in which THREADS threads, each on a core of its own, spend a second. */
static Run *run_of(int threads, Operations operations, const Ceilings *ceilings)
{
    Run *run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    run_builder_loop(run, "kernel", NONE, 10, 12);
    for (int i = 0; i < threads; i++) {
        if (i > 0)
            run_builder_thread(run, i);
        run_builder_time(run, "kernel#0", 1, 0);
        run_add_thread_cpu(run, &(ThreadCpu){i, i, 1});
    }
    run_process(run, 0)->counting = COUNTING_EXACT;
    patch_modules(run);
    run_function(run, run_loop(run, 0)->function)->arithmetic = ARITHMETIC_COUNTED;
    run_add_count(run, &(Count){0, run_loop(run, 0)->function, 0, operations});
    if (ceilings)
        hosts_set_ceilings(run, run_host(run, 0), ceilings);
    return run;
}

static Operations vector(double gflop, double gigabytes)
{
    return (Operations){.dp_flops = G(gflop), .dp_vector_flops = G(gflop), .bytes = G(gigabytes)};
}

static Operations scalar(double gflop, double gigabytes)
{
    return (Operations){.dp_flops = G(gflop), .bytes = G(gigabytes)};
}

static void each_loop_finds_its_roof(void **state G_GNUC_UNUSED)
{
    const struct {
        int threads;
        Operations operations;
        const char *roof;
        double roof_pct;
        bool at_roof;
    } cases[] = {
        {1, vector(1.5, 18), "L1", 9, false}, /* nothing says that its data are farther */
        {1, vector(16, 190), "L1", 95, true},
        {1, vector(32, 400), "L1", 200, true}, /* there is no higher */
        {1, vector(40, 55), "DP FMA", 80, true},
        {1, vector(20, 1), "DP FMA", 40, false},
        {1, vector(45, 0), "DP FMA", 90, true},
        {1, scalar(8, 8), "DP scalar", 80, true},
        {1, scalar(1, 1), "DP scalar", 10, false},
        {1, {G(60), G(15), G(60), G(15), G(1)}, "SP FMA", 90, true},
        {4, vector(160, 1), "DP FMA", 80, true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_of(cases[i].threads, cases[i].operations, &MACHINE);
        g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

        assert_string_equal(text_at(table, 0, "roof"), cases[i].roof);
        assert_close(number_at(table, 0, "roof_pct"), cases[i].roof_pct);
        assert_close(number_at(table, 0, "at_roof"), cases[i].at_roof);
        assert_null(table->note);
    }
}

static void a_serial_loop_of_a_parallel_run_has_the_roofs_of_one_core(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) run = run_of(1, vector(2, 20), &MACHINE);

    run_add_thread_cpu(run, &(ThreadCpu){run_builder_thread(run, 1), 1, 1});
    run_builder_time(run, "other", 1, 0);
    patch_modules(run);

    g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

    assert_close(number_at(table, 0, "cores"), 1);
    assert_close(number_at(table, 0, "roof_gflops"), 20);
    assert_close(number_at(table, 0, "limit_gflops"), 20);
}

/* An update in place: of 24 bytes an iteration, 16 come from the level that holds its arrays. */
static void the_roof_is_that_of_the_level_that_serves_the_loop(void **state G_GNUC_UNUSED)
{
    const struct {
        int threads;
        int64_t array_bytes;
        const char *roof, *verdict;
        double roof_pct;
    } cases[] = {
        {1, 1 << 30, "memory", "waits for the bandwidth of its level", 80},
        {4, 1 << 30, "memory", "waits for the bandwidth of its level", 100 * 16.0 / 30},
        {1, 4 << 20, "L3", "waits for the bandwidth of its level", 100 * 16.0 / 60},
        {1, 4 << 10, "L1", "no cause was measured", 12},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Operations operations = vector(2, 24);

        operations.iterations = G(1);
        operations.entries = 8 * G(1) / cases[i].array_bytes;

        g_autoptr(Run) run = run_of(cases[i].threads, operations, &MACHINE);

        run_builder_memory(run);
        run_loop(run, 0)->instructions = 4;
        run_builder_capture(run, 0, 1);
        run_builder_access(run, 11, 8, cases[i].array_bytes);
        run_builder_access(run, 11, 8, cases[i].array_bytes);

        g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

        assert_string_equal(text_at(table, 0, "roof"), cases[i].roof);
        assert_string_equal(text_at(table, 0, "verdict"), cases[i].verdict);
        assert_close(number_at(table, 0, "roof_pct"), cases[i].roof_pct);
    }
}

static void a_loop_without_samples_has_its_intensity_and_no_roof(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) run = run_of(1, vector(2, 20), &MACHINE);
    const Id brief = run_builder_loop(run, "kernel", NONE, 14, 16);

    run_add_count(run, &(Count){0, run_loop(run, brief)->function, brief, scalar(0.001, 0.004)});
    patch_modules(run);

    g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

    assert_close(number_at(table, 1, "flops_per_byte"), 0.25);
    assert_true(isnan(number_at(table, 1, "gflops")) && isnan(number_at(table, 1, "roof_pct")));
    assert_true(table_row(table, 1)->minor && !table_row(table, 0)->minor);
    assert_non_null(strstr(table->note, "1 counted loop has no speed"));
}

static void without_ceilings_or_bytes_a_loop_has_no_roof(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) unmeasured = run_of(1, vector(2, 20), NULL);
    g_autoptr(Run) unsized = run_of(1, (Operations){.dp_flops = G(2), .bytes = NONE}, &MACHINE);
    g_autoptr(Table) first = run_builder_table(unmeasured, &ROOFLINE_TABLE);
    g_autoptr(Table) second = run_builder_table(unsized, &ROOFLINE_TABLE);

    assert_close(number_at(first, 0, "flops_per_byte"), 0.1);
    assert_close(number_at(first, 0, "gflops"), 2);
    assert_true(isnan(number_at(first, 0, "roof_pct")) && isnan(number_at(first, 0, "at_roof")));
    assert_non_null(strstr(first->note, "--roofline"));
    assert_true(isnan(number_at(second, 0, "flops_per_byte")) && isnan(number_at(second, 0, "roof_pct")));
}

static void without_fma_the_vector_roof_is_the_highest(void **state G_GNUC_UNUSED)
{
    Ceilings old = MACHINE;

    old.one_core[CEILING_SP_FMA] = old.one_core[CEILING_DP_FMA] = 0;

    g_autoptr(Run) run = run_of(1, vector(20, 1), &old);
    g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

    assert_string_equal(text_at(table, 0, "roof"), "DP vector");
}

static double roof_of_run(const Run *run, const char *ceiling)
{
    g_autoptr(Table) table = run_builder_table(run, &CEILINGS_TABLE);
    const int row = row_with(table, "ceiling", ceiling);

    return row < 0 ? NAN : number_at(table, row, "run");
}

static void more_cores_than_were_measured_are_scaled_to(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) run = run_of(16, vector(1, 1), &MACHINE);
    g_autoptr(Table) table = run_builder_table(run, &CEILINGS_TABLE);

    assert_close(roof_of_run(run, "memory"), 60);
    assert_non_null(strstr(table->note, "fewer cores"));
}

static void hosts_add_up_and_only_like_ones_share_ceilings(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) run = run_of(3, vector(1, 1), NULL);
    Host beta = *run_host(run, 0);

    run_host(run, 0)->cpu_model = "this";
    beta.name = "beta";
    beta.cpu_model = "that";
    run_add_host(run, &beta);
    run_builder_process(run, "/app", NONE, NONE);
    run_builder_time(run, "other", 1, 0);
    run_add_thread_cpu(run, &(ThreadCpu){3, 0, 1});
    hosts_set_ceilings(run, run_host(run, 0), &MACHINE);
    assert_true(isnan(roof_of_run(run, "memory")));

    run_host(run, 1)->cpu_model = "this";
    hosts_set_ceilings(run, run_host(run, 0), &MACHINE);
    assert_int_equal(run->ceilings->len, 2 * CEILING_KINDS);
    assert_close(roof_of_run(run, "memory"), 30 + 20);
    assert_close(roof_of_run(run, "DP FMA"), 4 * 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loop_finds_its_roof),
        cmocka_unit_test(a_serial_loop_of_a_parallel_run_has_the_roofs_of_one_core),
        cmocka_unit_test(the_roof_is_that_of_the_level_that_serves_the_loop),
        cmocka_unit_test(a_loop_without_samples_has_its_intensity_and_no_roof),
        cmocka_unit_test(without_ceilings_or_bytes_a_loop_has_no_roof),
        cmocka_unit_test(without_fma_the_vector_roof_is_the_highest),
        cmocka_unit_test(more_cores_than_were_measured_are_scaled_to),
        cmocka_unit_test(hosts_add_up_and_only_like_ones_share_ceilings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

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
        {1, vector(1.5, 18), "memory", 90, true},
        {1, scalar(1.5, 18), "memory", 90, true},
        {1, vector(2, 26), "memory", 130, true}, /* an update in place */
        {1, vector(3, 36), "L3", 60, false},
        {1, vector(5, 66), "L3", 110, true},
        {1, vector(8, 85), "L2", 85, true}, /* within 1.5 of the L3, but nearer to this */
        {1, vector(16, 190), "L1", 95, true},
        {1, vector(32, 400), "L1", 200, true},   /* there is no higher */
        {1, vector(40, 55), "DP FMA", 80, true}, /* though it is near the L3 too */
        {1, vector(20, 1), "DP FMA", 40, false},
        {1, vector(45, 0), "DP FMA", 90, true},
        {1, scalar(8, 8), "DP scalar", 80, true},
        {1, scalar(1, 1), "DP scalar", 10, false},
        {1, {G(60), G(15), G(60), G(15), G(1)}, "SP FMA", 90, true},
        {4, vector(2.5, 30), "memory", 100, true},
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
    assert_close(number_at(table, 0, "roof_gflops"), 2);
    assert_close(number_at(table, 0, "limit_gflops"), 20);
}

static void a_program_that_fits_in_the_cache_is_not_at_the_memory_roof(void **state G_GNUC_UNUSED)
{
    g_autoptr(Run) run = run_of(1, vector(2, 20), &MACHINE);

    run_add_cpu(run, &(Cpu){.l3_bytes = 32 << 20});
    for (int64_t megabytes = 31; megabytes <= 33; megabytes += 2) {
        run_process(run, 0)->peak_rss_kb = megabytes << 10;

        g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

        assert_string_equal(text_at(table, 0, "roof"), megabytes < 32 ? "L3" : "memory");
    }
}

static void a_nest_that_fits_in_the_cache_is_at_the_memory_roof_only_if_it_stalls(void **state G_GNUC_UNUSED)
{
    const struct {
        int64_t entries, instructions, paths;
        const char *roof;
    } cases[] = {
        {100, 100, 13, "memory"},   /* 200 MB for each entry */
        {1000000, 100, 13, "L3"},   /* 20 kB, and many branches */
        {1000000, 100, 1, "L3"},    /* 100 instructions in 30 cycles */
        {1000000, 10, 1, "memory"}, /* called for one row after another */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Operations operations = vector(2, 20);

        operations.iterations = G(0.1);
        operations.entries = cases[i].entries;

        g_autoptr(Run) run = run_of(1, operations, &MACHINE);

        run_add_cpu(run, &(Cpu){.l3_bytes = 32 << 20});
        run_process(run, 0)->peak_rss_kb = 1 << 20;
        run_loop(run, 0)->instructions = cases[i].instructions;
        run_loop(run, 0)->paths = cases[i].paths;

        g_autoptr(Table) table = run_builder_table(run, &ROOFLINE_TABLE);

        assert_string_equal(text_at(table, 0, "roof"), cases[i].roof);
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
        cmocka_unit_test(a_program_that_fits_in_the_cache_is_not_at_the_memory_roof),
        cmocka_unit_test(a_nest_that_fits_in_the_cache_is_at_the_memory_roof_only_if_it_stalls),
        cmocka_unit_test(a_loop_without_samples_has_its_intensity_and_no_roof),
        cmocka_unit_test(without_ceilings_or_bytes_a_loop_has_no_roof),
        cmocka_unit_test(without_fma_the_vector_roof_is_the_highest),
        cmocka_unit_test(more_cores_than_were_measured_are_scaled_to),
        cmocka_unit_test(hosts_add_up_and_only_like_ones_share_ceilings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

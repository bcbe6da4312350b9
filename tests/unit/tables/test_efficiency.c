/* The tree of efficiencies, on runs whose answers are known. */
#include <math.h>

#include "table_reader.h"
#include "unit.h"

#define IN_MPI "main libmpi.so.40.30.4:PMPI_Allreduce"
#define IN_OPENMP "main libgomp.so.1:GOMP_barrier"

static double figure(const Table *table, const char *metric)
{
    const int row = row_with(table, "metric", metric);

    assert_true(row >= 0);
    return number_at(table, row, g_str_has_prefix(metric, "speedup") ? "speedup" : "efficiency_pct");
}

/* METRIC is NULL if no row may be marked. */
static void check_worst(const Table *table, const char *metric, const char *in_note)
{
    for (int row = 0; row < (int)table->rows->len; row++)
        assert_close(number_at(table, row, "worst"), !g_strcmp0(text_at(table, row, "metric"), metric));
    assert_non_null(g_strrstr(table->note, in_note));
}

static double in_summary(const Run *run, const char *metric)
{
    g_autoptr(Table) summary = run_builder_table(run, &SUMMARY_TABLE);

    return number_at(summary, row_with(summary, "metric", metric), "value");
}

/* From MAQAO's report on 8 ranks of 24 threads, in seconds. The other 23 threads are given by their mean. */
static Run *published_run(void)
{
    static const struct {
        double first, first_mpi, first_omp, other, other_omp;
    } RANKS[] = {
        {85.81, 1.33, 1.92, 80.22, 5.00},   {85.96, 1.46, 2.54, 80.28, 4.89},
        {85.96, 0.64, 2.07, 80.25, 4.51},   {85.92, 0.90, 3.03, 80.30, 4.52},
        {85.82, 31.14, 1.42, 74.87, 29.35}, {86.07, 30.01, 1.14, 71.92, 25.93},
        {85.86, 29.97, 2.26, 67.63, 21.72}, {86.03, 30.21, 1.30, 70.78, 25.01},
    };
    Run *run = run_builder_new();

    for (int rank = 0; rank < (int)G_N_ELEMENTS(RANKS); rank++) {
        const Id process = run_builder_process(run, "/app", NONE, rank);

        run_process(run, process)->end_ns = SECONDS(87);
        run_builder_time(run, "main", RANKS[rank].first - RANKS[rank].first_mpi - RANKS[rank].first_omp, 0);
        run_builder_time(run, IN_MPI, RANKS[rank].first_mpi, 0);
        run_builder_time(run, IN_OPENMP, RANKS[rank].first_omp, 0);
        for (int thread = 1; thread < 24; thread++) {
            run_builder_thread(run, thread);
            run_builder_time(run, "main", RANKS[rank].other - RANKS[rank].other_omp, 0);
            run_builder_time(run, IN_OPENMP, RANKS[rank].other_omp, 0);
        }
    }
    return run;
}

TEST(the_speedups_are_those_that_maqao_gives)
{
    g_autoptr(Run) run = published_run();
    g_autoptr(Table) table = run_builder_table(run, &EFFICIENCY_TABLE);

    assert_close(round(100 * figure(table, "speedup_perfect_runtimes")), 103);
    assert_close(round(100 * figure(table, "speedup_perfect_balance")), 141);
    check_worst(table, "mpi_load_balance_pct", "some ranks have more work");
}

TEST(each_figure_is_the_product_of_its_children_and_is_in_the_summary)
{
    g_autoptr(Run) run = published_run();
    g_autoptr(Table) table = run_builder_table(run, &EFFICIENCY_TABLE);
    const int rows = (int)table->rows->len;
    int parents = 0;

    for (int row = 0; row < rows; row++) {
        const char *metric = text_at(table, row, "metric");
        const int depth = table_row(table, row)->depth;
        double product = 100;
        int next = row + 1;

        assert_close(figure(table, metric), in_summary(run, metric));
        for (; next < rows && table_row(table, next)->depth > depth; next++)
            if (table_row(table, next)->depth == depth + 1)
                product *= number_at(table, next, "efficiency_pct") / 100;
        if (next > row + 1) {
            assert_close(figure(table, metric), product);
            parents++;
        }
    }
    assert_int_equal(parents, 3);
}

/* One process of 10 s. The second thread has the number OMP_THREAD. */
static Run *two_threads(double first_s, double second_s, int64_t omp_thread)
{
    Run *run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    run_builder_time(run, "main", first_s, 0);
    run_builder_thread(run, omp_thread);
    run_builder_time(run, "work", second_s, 0);
    return run;
}

TEST(levels_that_a_run_lacks_are_not_invented)
{
    g_autoptr(Run) openmp = two_threads(10, 2, 1);
    g_autoptr(Run) pthreads = two_threads(10, 2, NONE);
    g_autoptr(Table) table = run_builder_table(openmp, &EFFICIENCY_TABLE);

    assert_int_equal(table->rows->len, 5);
    assert_close(figure(table, "load_balance_pct"), 60);
    check_worst(table, "load_balance_pct", "more work than others");
    assert_close(in_summary(openmp, "omp_load_balance_pct"), 60);
    assert_true(isnan(in_summary(openmp, "mpi_load_balance_pct")));
    assert_true(isnan(in_summary(pthreads, "omp_load_balance_pct")));
}

TEST(time_off_the_cpu_is_not_blamed_on_a_runtime)
{
    g_autoptr(Run) run = two_threads(4, 4, 1);
    g_autoptr(Table) asleep = run_builder_table(run, &EFFICIENCY_TABLE);

    check_worst(asleep, "communication_efficiency_pct", "off the CPU");
    run_builder_time(run, IN_OPENMP, 6, 0);

    g_autoptr(Table) spinning = run_builder_table(run, &EFFICIENCY_TABLE);

    check_worst(spinning, "communication_efficiency_pct", "threading runtime");
}

TEST(an_efficient_run_has_no_mark)
{
    g_autoptr(Run) run = two_threads(9.9, 9.7, 1);
    g_autoptr(Table) table = run_builder_table(run, &EFFICIENCY_TABLE);

    check_worst(table, NULL, "No factor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_speedups_are_those_that_maqao_gives),
        cmocka_unit_test(each_figure_is_the_product_of_its_children_and_is_in_the_summary),
        cmocka_unit_test(levels_that_a_run_lacks_are_not_invented),
        cmocka_unit_test(time_off_the_cpu_is_not_blamed_on_a_runtime),
        cmocka_unit_test(an_efficient_run_has_no_mark),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

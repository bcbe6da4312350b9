/* The figures and the form of each table, against answers worked out by hand. */
#include <math.h>

#include "model/figures.h"
#include "model/run/mpi_sites.h"
#include "table_reader.h"
#include "unit.h"

/* Rank 1 starts first. CPU seconds:  work  MPI  OMP  libfoo  unsampled
 *                      rank 0, thread 0    8    2
 *                              thread 1    4         2
 *                      rank 1, thread 0    2    4           1        1     (and 0.5 of its work in the
 * kernel) */
static Run *hybrid_run(void)
{
    Run *run = run_builder_new();
    Id mpirun = run_builder_process(run, "/usr/bin/orterun", NONE, NONE);

    run_builder_time(run, "main libopen-rte.so.40:?", 3, 0);
    run_process(run, run_builder_process(run, "/app", mpirun, 1))->peak_rss_kb = 2048;
    run_builder_time(run, "main work", 1.5, 0.5);
    run_builder_time(run, "main>MPI_Allreduce libmpi.so.40.30.4:? mca_pml_ob1.so:?", 4, 0);
    run_builder_time(run, "main libfoo.so.1:f", 1, 0);
    run_thread(run, 1)->cpu_ns += SECONDS(1);

    run_add_host(run, &(Host){.name = "beta", .usable_cores = 64});
    run_process(run, run_builder_process(run, "/app", mpirun, 0))->peak_rss_kb = 1024;
    run_thread(run, 2)->omp_thread = 0;
    run_builder_time(run, "main work work work", 8, 0);
    run_builder_time(run, "main exchange libmpi.so.40.30.4:PMPI_Send libmpi.so.40.30.4:PMPI_Wait", 2, 0);
    run_builder_thread(run, 1);
    run_builder_time(run, "libgomp.so.1:? work", 4, 0);
    run_builder_time(run, "libgomp.so.1:?", 2, 0);
    return run;
}

static Table *hybrid_table(const TableType *type)
{
    g_autoptr(Run) run = hybrid_run();

    return run_builder_table(run, type);
}

static void assert_header(const TableType *type, const char *heading, const char *titles)
{
    g_autoptr(Table) table = hybrid_table(type);
    g_autoptr(GString) header = g_string_new("|");

    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->flags & IN_MARKDOWN)
            g_string_append_printf(header, " %s |", table_column(table, i)->title);
    assert_string_equal(table->heading, heading);
    assert_string_equal(header->str, titles);
}

TEST(markdown_headers_are_those_that_maqao_users_know)
{
    assert_header(
        &CATEGORIES_TABLE, "Detailed Application Categorization",
        "| ID | Time(s) | Binary(%) | MPI(%) | OMP(%) | TBB(%) | Math(%) | System(%) | Pthread(%) | IO(%) "
        "| String(%) | Memory(%) | libfoo.so.1 (%) | Others(%) |");
    assert_header(&LOOPS_TABLE, "Functions and Loops",
                  "| Name | Module | Exclusive Coverage {run} (%) | Inclusive Coverage {run} (%) "
                  "| Max Exclusive Time Over Threads {run} (s) | Max Inclusive Time Over Threads {run} (s) "
                  "| Exclusive Time w.r.t. Wall Time {run} (s) | Inclusive Time w.r.t. Wall Time {run} (s) "
                  "| Nb Threads {run} | Deviation (coverage) {run} | Deviation (walltime) {run} "
                  "| Categories {run} | GFLOPS {run} | Compilation Options |");
    assert_header(&FLOPS_TABLE, "FLOPS Breakdown",
                  "| Metric | Scalar (GFLOPS) | Vectorized (GFLOPS) | Scalar + Vectorized (GFLOPS) "
                  "| Vectorization Ratio (%) | Peak (GFLOPS) | Average Core Usage (%) |");
    assert_header(&LIBRARIES_TABLE, "Libraries", "| Library | {run} |");
    assert_header(
        FUNCTION_TIMES_TABLE.digest, "Detailed Function Times",
        "| Function | Module | Category | Nb Threads | Min(s) | Mean(s) | Max(s) | Slowest Thread |");
    assert_header(&FUNCTION_PROFILE_TABLE, "Function Based Profile",
                  "| Bucket | Nb Functions | Coverage (%) | Cumulative Coverage (%) |");
}

TEST(threads_roll_up_by_cpu_time)
{
    const char *const ids[] = {
        "run_0",     "Node alpha",        "MPI # 1 (PID 200)",   "Thread 200",
        "Node beta", "MPI # 0 (PID 300)", "OMP # 0.0 (TID 300)", "OMP # 0.1 (TID 301)"};
    g_autoptr(Table) table = hybrid_table(&CATEGORIES_TABLE);

    assert_int_equal(table->rows->len, G_N_ELEMENTS(ids));
    for (int row = 0; row < (int)G_N_ELEMENTS(ids); row++) {
        double sum = 0;

        assert_string_equal(text_at(table, row, "id"), ids[row]);
        for (Category category = 0; category < CATEGORY_COUNT; category++)
            sum += number_at(table, row, category_info(category)->key);
        assert_close(sum, 100);
    }
    assert_close(number_at(table, 0, "time_s"), 10);
    assert_close(number_at(table, 0, "cpu_s"), 24);
    assert_close(number_at(table, 0, "off_cpu_s"), 6);
    assert_close(number_at(table, 0, "mpi_pct"), 25);
    assert_close(number_at(table, 0, "peak_rss_mb"), 2);
    assert_close(number_at(table, 2, "system_pct"), 6.25);
    assert_close(number_at(table, 2, "libraries_pct"), 12.5);
    assert_close(number_at(table, 2, "others_pct"), 12.5);
    assert_close(number_at(table, 5, "omp_pct"), 12.5);
    assert_true(isnan(number_at(table, 4, "rank")));
}

TEST(a_library_has_a_column_from_one_percent_or_when_named)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    run_builder_time(run, "main", 98, 0);
    run_builder_time(run, "main libbig.so:f", 1, 0);
    run_builder_time(run, "main libsmall.so:f", 0.75, 0);
    run_builder_time(run, "main libnamed.so.2:f", 0.25, 0);
    settings_add(&run->facts.settings, "library", "libnamed.so");

    g_autoptr(Table) table = run_builder_table(run, &CATEGORY_TIMES_TABLE);
    assert_close(number_at(table, row_with(table, "category", "libbig.so"), "cpu_s"), 1);
    assert_close(number_at(table, row_with(table, "category", "libnamed.so.2"), "cpu_s"), 0.25);
    assert_close(number_at(table, row_with(table, "category", "Others"), "cpu_s"), 0.75);
}

TEST(a_function_row_has_shares_and_deviations)
{
    g_autoptr(Table) table = hybrid_table(&LOOPS_TABLE);
    double sum = 0;

    assert_string_equal(text_at(table, 0, "name"), "work");
    assert_close(number_at(table, 0, "inclusive_pct"), 100 * 14.0 / 24);
    assert_close(number_at(table, 0, "with_callees_pct"), 100 * 14.0 / 24); /* though it is recursive */
    assert_close(number_at(table, 0, "max_inclusive_s"), 8);
    assert_close(number_at(table, 0, "wall_inclusive_s"), 10 * 14.0 / 24);
    assert_close(number_at(table, 0, "threads"), 3);
    assert_close(number_at(table, 0, "deviation_s"), 3.05505);    /* of 2, 8 and 4 */
    assert_close(number_at(table, 0, "deviation_pct"), 28.69055); /* of 25, 80 and 66.67 */
    assert_close(number_at(table, 0, "kernel_pct"), 100 * 0.5 / 14);
    assert_string_equal(text_at(table, 0, "categories"), "Binary (%): 96.43, System (%): 3.57");
    assert_true(isnan(number_at(table, 0, "gflops")));
    assert_true(isnan(number_at(table, row_with(table, "name", "f"), "deviation_s")));
    assert_close(number_at(table, row_with(table, "name", "main"), "with_callees_pct"), 100 * 17.0 / 24);
    assert_close(number_at(table, row_with(table, "name", "(unsampled)"), "inclusive_pct"), 100 * 1.0 / 24);
    for (int row = 0; row < (int)table->rows->len; row++)
        sum += number_at(table, row, "exclusive_pct");
    assert_close(sum, 100);
}

/* The intervals are from Newcombe, Statistics in Medicine 17 (1998), table II. */
TEST(the_error_is_half_the_wilson_interval)
{
    assert_float_equal(wilson_error_pct(81, 263), (36.62 - 25.53) / 2, 0.01);
    assert_float_equal(wilson_error_pct(0, 20), 16.11 / 2, 0.01);
    assert_true(isnan(wilson_error_pct(0, 0)));
}

TEST(function_times_name_the_slowest_thread)
{
    g_autoptr(Table) rows = hybrid_table(&FUNCTION_TIMES_TABLE);
    g_autoptr(Table) digest = hybrid_table(FUNCTION_TIMES_TABLE.digest);
    int first = row_with(rows, "function", "work");

    assert_close(number_at(rows, first, "rank"), 1);
    assert_close(number_at(rows, first, "time_s"), 2);
    assert_close(number_at(digest, 0, "min_s"), 2);
    assert_close(number_at(digest, 0, "mean_s"), 14.0 / 3);
    assert_string_equal(text_at(digest, 0, "slowest"), "OMP # 0.0 (TID 300)");
}

TEST(functions_fall_into_buckets)
{
    g_autoptr(Table) table = hybrid_table(&FUNCTION_PROFILE_TABLE);

    assert_close(number_at(table, 0, "functions"), 4);
    assert_close(number_at(table, 1, "functions"), 1);
    assert_close(number_at(table, 7, "functions"), 0);
    assert_close(number_at(table, 7, "cumulative_pct"), 100 * 23.0 / 24);
}

TEST(libraries_take_the_time_of_their_leaves)
{
    g_autoptr(Table) table = hybrid_table(&LIBRARIES_TABLE);

    assert_string_equal(text_at(table, row_with(table, "library", "/lib/libmpi.so.40.30.4"), "share"),
                        "8.33%");
    assert_close(number_at(table, row_with(table, "library", "/lib/libopen-rte.so.40"), "time_pct"), 0);
    assert_close(number_at(table, row_with(table, "library", "kernel"), "time_pct"), 100 * 0.5 / 24);
}

TEST(the_outermost_mpi_frame_names_the_call)
{
    g_autoptr(Run) run = hybrid_run();

    run_builder_time(run, "libc.so.6:start_thread libopen-pal.so.40:? libevent.so:loop libc.so.6:poll", 1, 0);
    run_builder_time(run, "libc.so.6:start_thread libevent.so:loop libpmix.so.2:?", 1, 0);
    run_builder_time(run, "... libopen-pal.so.40:opal_progress", 0.5, 0);

    g_autoptr(Table) rows = run_builder_table(run, &MPI_TABLE);
    g_autoptr(Table) digest = run_builder_table(run, MPI_TABLE.digest);

    assert_int_equal(rows->rows->len, 4);
    assert_string_equal(text_at(rows, row_with(rows, "call", "MPI_Send"), "caller"), "exchange");
    assert_close(number_at(rows, row_with(rows, "call", "(background)"), "time_s"), 2);
    assert_close(number_at(rows, row_with(rows, "call", "(unknown)"), "time_s"), 0.5);
    assert_string_equal(text_at(digest, 0, "call"), "MPI_Allreduce");
    assert_close(number_at(digest, 0, "min_s"), 0);
    assert_close(number_at(digest, 0, "mean_s"), 2);
    assert_close(number_at(digest, 0, "slowest_rank"), 1);
}

TEST(every_binding_of_a_call_has_one_name)
{
    const char *const symbols[] = {"PMPI_Comm_rank",   "mpi_comm_rank_",   "pmpi_comm_rank__",
                                   "MPI_COMM_RANK",    "ompi_comm_rank_f", "mpi_comm_rank_f08_",
                                   "MPI_Comm_rank@@V1"};

    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        g_autofree char *name = mpi_call_name(symbols[i]);

        assert_string_equal(name, "MPI_Comm_rank");
    }
    assert_null(mpi_call_name("ompi_request_default_wait"));
    assert_null(mpi_call_name("MPIR_Allreduce"));
}

TEST(the_summary_has_the_efficiencies)
{
    /* Useful times are 8, 4 and 4; the first threads are outside MPI for 8 and 4; the run takes 10. */
    const struct {
        const char *metric;
        double value;
    } expected[] = {
        {"cpu_s", 24},
        {"launcher_cpu_s", 3},
        {"ranks", 2},
        {"sampling_rate_hz", 100},
        {"speedup_perfect_runtimes", 1.25},
        {"speedup_perfect_balance", 1.875},
        {"parallel_efficiency_pct", 160.0 / 3},
        {"load_balance_pct", 200.0 / 3},
        {"communication_efficiency_pct", 80},
        {"mpi_load_balance_pct", 75},
        {"omp_load_balance_pct", 800.0 / 9},
    };
    g_autoptr(Table) table = hybrid_table(&SUMMARY_TABLE);

    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_close(number_at(table, row_with(table, "metric", expected[i].metric), "value"),
                     expected[i].value);
}

TEST(an_empty_run_has_every_table)
{
    g_autoptr(Run) run = run_new();
    g_autoptr(RunModel) model = run_model_new(run, NULL);

    for (const TableType *const *type = RUN_TABLES; *type; type++) {
        g_autoptr(Table) data = table_make(*type, model);
        g_autoptr(Table) digest = table_make(table_for_people(*type), model);

        assert_string_equal(data->name, (*type)->name);
        assert_string_equal(digest->name, (*type)->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markdown_headers_are_those_that_maqao_users_know),
        cmocka_unit_test(threads_roll_up_by_cpu_time),
        cmocka_unit_test(a_library_has_a_column_from_one_percent_or_when_named),
        cmocka_unit_test(a_function_row_has_shares_and_deviations),
        cmocka_unit_test(the_error_is_half_the_wilson_interval),
        cmocka_unit_test(function_times_name_the_slowest_thread),
        cmocka_unit_test(functions_fall_into_buckets),
        cmocka_unit_test(libraries_take_the_time_of_their_leaves),
        cmocka_unit_test(the_outermost_mpi_frame_names_the_call),
        cmocka_unit_test(every_binding_of_a_call_has_one_name),
        cmocka_unit_test(the_summary_has_the_efficiencies),
        cmocka_unit_test(an_empty_run_has_every_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

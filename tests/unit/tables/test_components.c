/* The figures of a build's components and jobs. */
#include <math.h>

#include "table_reader.h"
#include "unit.h"

#define CELL(name, key) number_at(table, row_with(table, "component", name), key)

/* In minutes:  0   1   2   3   4   5   6
 *     a/1      ---------
 *     a/2          ---------
 *     b/1              ---------
 *     a/3                          -----   */
static Build *overlapping_build(void)
{
    Build *build = build_builder_new();
    Overview *overview = build_overview(build);

    build_builder_job(build, "a/1", 0, 120)->kernel_ns = SECONDS(30);
    build_builder_job(build, "a/2", 60, 180)->max_rss_kb = 512 << 10;
    build_builder_job(build, "b/1", 120, 240)->exit_status = 1;
    build_builder_job(build, "a/3", 300, 360);
    build_builder_memory(build, 0, 10, 90);
    build_builder_memory(build, NONE, 10, 8);
    build_builder_memory(build, 1, 70, 500);
    build_builder_memory(build, 2, 130, 100);
    overview->tools_user_ns = SECONDS(120);
    overview->tools_kernel_ns = SECONDS(60);
    overview->tools_max_rss_kb = 10 << 10;
    return build;
}

TEST(every_column_has_its_known_value)
{
    static const struct {
        const char *key;
        double a, b, tools;
    } expected[] = {
        {"wall_time_sum_min", 5, 2, NAN},
        {"wall_time_span_min", 6, 2, NAN},
        {"wall_time_est_elapsed_min", 5 / (7.0 / 6), 2 / (7.0 / 6), NAN},
        {"avg_concurrency", 5.0 / 6, 1, NAN},
        {"peak_concurrency", 2, 1, NAN},
        {"cpu_sum_min", 5.5, 2, 3},
        {"user_sum_min", 5, 2, 2},
        {"sys_sum_min", 0.5, 0, 1},
        {"max_rss_mb", 512, 100, 10},
        {"max_rss_gb", 0.5, 100.0 / 1024, 10.0 / 1024},
        {"jobs", 3, 1, NAN},
        {"failed_jobs", 0, 1, NAN},
        {"weighted_elapsed_min", 3.5, 1.5, NAN},
        {"peak_total_rss_mb", 590, 100, 10},
    };
    g_autoptr(Build) build = overlapping_build();
    g_autoptr(BuildModel) model = build_model_new(build, NULL);
    g_autoptr(Table) table = table_make(&COMPONENTS_TABLE, model);

    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_close(CELL("a", expected[i].key), expected[i].a);
        assert_close(CELL("b", expected[i].key), expected[i].b);
        if (isnan(expected[i].tools))
            assert_true(isnan(CELL("(build tools)", expected[i].key)));
        else
            assert_close(CELL("(build tools)", expected[i].key), expected[i].tools);
    }
    assert_int_equal(row_with(table, "component", "(build tools)"), 1);
    assert_int_equal(model->totals.peak_concurrency, 2);
    assert_int_equal(model->totals.cpu_ns, SECONDS(630));
    assert_int_equal(model->totals.peak_rss_kb, 608 << 10);
}

TEST(markdown_has_the_columns_of_therock)
{
    g_autoptr(Build) build = build_builder_new();
    g_autoptr(Table) table = build_builder_table(build, NULL, &COMPONENTS_TABLE);
    g_autoptr(GString) titles = g_string_new(NULL);

    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->flags & IN_MARKDOWN)
            g_string_append_printf(titles, "%s:%d|", table_column(table, i)->title,
                                   table_column(table, i)->decimals);
    assert_string_equal(
        titles->str,
        "component:0|wall_time_sum (minutes):2|wall_time_span (minutes):2|"
        "wall_time_est_elapsed (minutes):2|avg_concurrency:2|peak_concurrency:0|cpu_sum (minutes):2|"
        "user_sum (minutes):2|sys_sum (minutes):2|max_rss_mb:2|max_rss_gb:4|");
    assert_true(table->is_bare);
}

TEST(the_terminal_counts_in_a_unit_that_suits_the_build)
{
    g_autoptr(Build) build = build_builder_new();

    build_builder_job(build, "a/1", 0, 5);
    g_autoptr(Table) quick = build_builder_table(build, NULL, &COMPONENTS_TABLE);
    build_builder_job(build, "a/2", 5, 5 * 3600);
    g_autoptr(Table) slow = build_builder_table(build, NULL, &COMPONENTS_TABLE);

    assert_close(number_at(quick, 0, "cpu"), 5);
    assert_close(number_at(slow, 0, "cpu"), 300);
    assert_string_equal(table_column(slow, table_find_column(slow, "cpu"))->unit, "min");
}

TEST(what_was_not_measured_is_empty)
{
    g_autoptr(Build) build = build_builder_new();
    Job *job = build_builder_job(build, "a/1", 1, 1);

    job->user_ns = job->kernel_ns = job->max_rss_kb = NONE;
    g_autoptr(Table) table = build_builder_table(build, NULL, &COMPONENTS_TABLE);

    assert_true(isnan(CELL("a", "cpu_sum_min")) && isnan(CELL("a", "max_rss_mb")));
    assert_true(isnan(CELL("a", "peak_total_rss_mb")));
    assert_close(CELL("a", "peak_concurrency"), 1);
}

TEST(people_see_the_slowest_job_first)
{
    g_autoptr(Build) build = build_builder_new();

    build_builder_job(build, "a/quick", 0, 1);
    build_builder_job(build, "b/slow", 0.5, 3)->kernel_ns = SECONDS(0.25);
    g_autoptr(Table) data = build_builder_table(build, NULL, &JOBS_TABLE);
    g_autoptr(Table) digest = build_builder_table(build, NULL, JOBS_TABLE.digest);

    assert_string_equal(text_at(digest, 0, "name"), "b/slow.c");
    assert_string_equal(text_at(data, 1, "component"), "b");
    assert_string_equal(text_at(data, 1, "kind"), "compile");
    assert_string_equal(text_at(data, 1, "output"), "/build/b/slow.o");
    assert_string_equal(text_at(data, 1, "command"), "cc -c /src/b/slow.c -o /build/b/slow.o");
    assert_string_equal(text_at(data, 1, "directory"), "/build");
    assert_close(number_at(data, 1, "start_s"), 0.5);
    assert_close(number_at(data, 1, "wall_s"), 2.5);
    assert_close(number_at(data, 1, "user_s"), 2.5);
    assert_close(number_at(data, 1, "sys_s"), 0.25);
    assert_close(number_at(data, 1, "max_rss_mb"), 100);
    assert_close(number_at(data, 1, "exit_status"), 0);
}

/* Times are whole seconds, so that many coincide and a reference can look at each second in turn. */
enum { LAST_SECOND = 40 };

static bool runs_at(const Job *job, int second)
{
    return job->start_ns <= SECONDS(second) && SECONDS(second) < job->end_ns;
}

static Build *random_build(GRand *random)
{
    Build *build = build_builder_new();

    for (int start = 0; start < LAST_SECOND - 8; start += g_rand_int_range(random, 0, 4)) {
        const char path[] = {(char)g_rand_int_range(random, 'a', 'e'), '/', 'x', '\0'};

        build_builder_job(build, path, start, start + g_rand_int_range(random, 1, 8))->max_rss_kb = 0;
    }
    for (int second = 0; second < LAST_SECOND; second++)
        for (Id id = 0; id < rows_in(build->jobs); id++)
            if (runs_at(build_job(build, id), second) && g_rand_boolean(random))
                build_builder_memory(build, id, second, g_rand_int_range(random, 1, 100));
    return build;
}

static int64_t held_kb(const Build *build, Id job, int second)
{
    int64_t rss_kb = 0;

    for (Id id = 0; id < rows_in(build->job_memory); id++)
        if (build_memory(build, id)->job == job && build_memory(build, id)->time_ns <= SECONDS(second))
            rss_kb = build_memory(build, id)->rss_kb;
    return rss_kb;
}

/* Of COMPONENT, or with NONE of all jobs. */
static ComponentTotals count_naively(const BuildModel *model, Id component)
{
    ComponentTotals totals = {0};

    for (int second = 0; second < LAST_SECOND; second++) {
        int all = 0, own = 0;
        int64_t rss_kb = 0;

        for (Id id = 0; id < rows_in(model->build->jobs); id++) {
            if (!runs_at(build_job(model->build, id), second))
                continue;
            all++;
            if (component == NONE || model->job_components[id] == component) {
                own++;
                rss_kb += held_kb(model->build, id, second);
            }
        }
        totals.peak_concurrency = MAX(totals.peak_concurrency, own);
        totals.peak_rss_kb = MAX(totals.peak_rss_kb, rss_kb);
        totals.weighted_ns += all ? 1e9 * own / all : 0;
    }
    return totals;
}

TEST(the_sweeps_agree_with_a_look_at_every_second)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 200; round++) {
        g_autoptr(Build) build = random_build(random);
        g_autoptr(BuildModel) model = build_model_new(build, NULL);
        const ComponentTotals whole = count_naively(model, NONE);
        double weighted_ns = 0;

        for (Id id = 0; id < model->component_count; id++) {
            const ComponentTotals expected = count_naively(model, id), *actual = &model->component_totals[id];

            assert_int_equal(actual->peak_concurrency, expected.peak_concurrency);
            assert_int_equal(actual->peak_rss_kb, expected.peak_rss_kb);
            assert_close(actual->weighted_ns / 1e9, expected.weighted_ns / 1e9);
            weighted_ns += actual->weighted_ns;
        }
        assert_int_equal(model->totals.peak_concurrency, whole.peak_concurrency);
        assert_int_equal(model->totals.peak_rss_kb, whole.peak_rss_kb);
        assert_close(weighted_ns / 1e9, whole.weighted_ns / 1e9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_column_has_its_known_value),
        cmocka_unit_test(markdown_has_the_columns_of_therock),
        cmocka_unit_test(the_terminal_counts_in_a_unit_that_suits_the_build),
        cmocka_unit_test(what_was_not_measured_is_empty),
        cmocka_unit_test(people_see_the_slowest_job_first),
        cmocka_unit_test(the_sweeps_agree_with_a_look_at_every_second),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Comparisons of made-up runs: what matches, what is noise, what scales, and what fails the gate. */
#include <math.h>

#include "model/compare/difference.h"
#include "table_reader.h"
#include "tables/compare/compare_tables.h"
#include "unit.h"

static const char *const TWO_SIDES[] = {"a", "b"};
static const char *const REPEATS[] = {"a", "a", "a", "b", "b", "b"};

static Run *new_run(void)
{
    Run *run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    return run;
}

/* Takes the RUNS. */
static Comparison *compare(Run **runs, const char *const *names, int count)
{
    g_autoptr(GPtrArray) models = g_ptr_array_new();

    for (int i = 0; i < count; i++)
        g_ptr_array_add(models, run_model_new(runs[i], NULL));

    Comparison *comparison = comparison_of_runs((const RunModel *const *)models->pdata, names, count);

    for (int i = 0; i < count; i++) {
        run_model_free(models->pdata[i]);
        run_free(runs[i]);
    }
    return comparison;
}

static Table *table_of_pair(Run *a, Run *b, Subject subject)
{
    g_autoptr(Comparison) comparison = compare((Run *[]){a, b}, TWO_SIDES, 2);

    return table_make(&SUBJECT_TABLES[subject], comparison);
}

/* Matching */

/* A program whose source is TEXT. A line that starts with a digit is the head of a loop of `relax`, which
 * takes as many seconds; the digit is no part of the text. Without KEEPS_TEXT the profile lacks the source.
 */
static Run *run_of_source(const char *text, bool keeps_text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Run *run = new_run();

    for (int i = 0; lines[i]; i++) {
        const int seconds = g_ascii_digit_value(lines[i][0]);
        const SourceLine line = {0, i + 1, facts_keep(&run->facts, lines[i] + (seconds >= 0))};

        if (keeps_text)
            g_array_append_val(run->source_lines, line);
        if (seconds < 0)
            continue;

        g_autofree char *stack =
            g_strdup_printf("relax#%d", run_builder_loop(run, "relax", NONE, i + 1, i + 1));

        run_builder_time(run, stack, seconds, 0);
    }
    return run;
}

/* PAIRS has the seconds of each row's loop in A and B, as in "31 -2". */
static void check_pairs(const char *a, const char *b, bool keeps_text, const char *pairs)
{
    g_autoptr(Table) table =
        table_of_pair(run_of_source(a, keeps_text), run_of_source(b, keeps_text), SUBJECT_LOOPS);
    g_autoptr(GString) found = g_string_new(NULL);

    for (int row = 0; row < rows_in(table->rows); row++) {
        const double seconds[] = {number_at(table, row, "time_s_a"), number_at(table, row, "time_s_b")};

        g_string_append(found, row ? " " : "");
        for (int side = 0; side < 2; side++)
            g_string_append_c(found, isnan(seconds[side]) ? '-' : (char)('0' + lround(seconds[side])));
    }
    assert_string_equal(found->str, pairs);
}

TEST(loops_follow_their_text_when_they_move_swap_or_are_indented)
{
    check_pairs("1for (i)\nx\n}\n2for (i)\ny\n}", "\n\n\n3for (i)\nx\n}\n4for (i)\ny\n}", true, "24 13");
    check_pairs("1for (i)\nx\n}\n2for (i)\ny\n}", "4 for(i)\n\ty\n}\n3for (i)\nx\n}", true, "24 13");
}

TEST(an_edited_loop_keeps_its_partner_and_a_new_one_has_none)
{
    check_pairs("1for (i)\nx\n}", "3for (k)\nz\n}\n2for (i)\ny\n}", true, "-3 12");
    check_pairs("1for (i)\nx\n}\n2for (j)\ny\n}", "\n3while (p)\nx\n}\n4while (q)\ny\n}", true, "24 13");
}

TEST(without_the_source_loops_match_by_order_and_then_by_line)
{
    check_pairs("1\n2", "\n\n3\n4", false, "24 13");
    check_pairs("1\n\n2", "3\n5\n4", false, "-5 24 13");
}

TEST(a_directive_stands_for_the_loop_beneath_it)
{
    check_pairs("1#pragma omp for\nfor (i)\nx\n}", "2#pragma omp for\n3for (i)\nx\n}", true, "15");
    check_pairs("1#pragma omp for \\\nnowait\nfor (i)", "2#pragma omp for \\\nnowait\n3for (i)", true, "15");
    check_pairs("1  !$OMP DO\ndo i = 1, n", "2  !$OMP DO\n3do i = 1, n", true, "15");
}

TEST(clones_and_versions_do_not_count)
{
    Run *a = new_run(), *b = new_run();

    run_builder_time(a, "relax.constprop.0", 1, 0);
    run_builder_time(a, "relax.part.3", 2, 0);
    run_builder_time(a, "libsolve-r0.3.21.so:solve", 5, 0);
    run_builder_time(b, "relax", 4, 0);
    run_builder_time(b, "libsolve.so.2:solve", 6, 0);
    run_builder_time(b, "libother.so.1:solve", 1, 0);

    g_autoptr(Table) table = table_of_pair(a, b, SUBJECT_FUNCTIONS);

    assert_int_equal(table->rows->len, 3);
    assert_close(number_at(table, 0, "change_pct_b"), 20);
    assert_string_equal(text_at(table, 1, "function"), "relax");
    assert_close(number_at(table, 1, "time_s_a"), 3);
    assert_string_equal(text_at(table, 2, "verdict_b"), "new");
}

/* CPU seconds:   outer  body  remainder
 *     thread 0     1      6       1
 *     thread 1            1       4          The last two are one line. */
static Run *nest_run(void)
{
    Run *run = new_run();

    run_builder_loop(run, "relax", NONE, 10, 20);
    run_builder_loop(run, "relax", 0, 12, 14);
    run_builder_loop(run, "relax", 0, 12, 14);
    run_builder_time(run, "relax#0", 1, 0);
    run_builder_time(run, "relax#1", 6, 0);
    run_builder_time(run, "relax#2", 1, 0);
    run_builder_thread(run, 1);
    run_builder_time(run, "relax#1", 1, 0);
    run_builder_time(run, "relax#2", 4, 0);
    return run;
}

TEST(the_loops_of_one_line_are_added_in_each_thread)
{
    g_autoptr(Table) table = table_of_pair(nest_run(), nest_run(), SUBJECT_LOOPS);

    assert_string_equal(text_at(table, 0, "loop"), "app.c:12");
    assert_close(number_at(table, 0, "time_s_b"), 12);
    assert_close(number_at(table, 0, "max_exclusive_s_b"), 7);
    assert_close(number_at(table, 0, "threads_b"), 2);
    assert_close(number_at(table, 0, "deviation_s_b"), sqrt(2));
    assert_close(number_at(table, 1, "exclusive_pct_b"), 100.0 / 13);
    assert_close(number_at(table, 1, "inclusive_pct_b"), 100);
    assert_close(number_at(table, 1, "max_exclusive_s_b"), 1);
    assert_close(number_at(table, 1, "wall_inclusive_s_b"), 8);
    assert_true(isnan(number_at(table, 0, "flops_b")));
}

TEST(nested_loops_of_one_line_count_once)
{
    Run *flat = nest_run();

    run_loop(flat, 0)->site = run_loop(flat, 1)->site;

    g_autoptr(Table) table = table_of_pair(flat, new_run(), SUBJECT_LOOPS);

    assert_int_equal(table->rows->len, 1);
    assert_close(number_at(table, 0, "inclusive_pct_a"), 100);
    assert_close(number_at(table, 0, "max_inclusive_s_a"), 8);
    assert_string_equal(text_at(table, 0, "verdict_b"), "gone");
}

TEST(a_library_is_a_category_only_if_it_is_one_wherever_it_ran)
{
    Run *a = new_run(), *b = new_run();

    run_builder_time(a, "libbig.so.1:f", 5, 0);
    run_builder_time(a, "libfading.so.1:g", 5, 0);
    run_builder_time(b, "libbig.so.2:f", 100, 0);
    run_builder_time(b, "libfading.so.1:g", 0.01, 0);

    g_autoptr(Table) table = table_of_pair(a, b, SUBJECT_CATEGORIES);

    assert_int_equal(table->rows->len, 2);
    assert_close(number_at(table, row_with(table, "category", "libbig.so"), "change_pct_b"), 1900);
    assert_close(number_at(table, row_with(table, "category", "Others"), "change_pct_b"), -99.8);
}

/* Noise */

static Run *timed_run(double hot_s, double cold_s)
{
    Run *run = new_run();

    run_builder_time(run, "hot", hot_s, 0);
    run_builder_time(run, "cold", cold_s, 0);
    return run;
}

/* Of a metric that has the VALUES, of which the first BEFORE are the baseline's. */
static Difference difference_between(const double *values, int before, int count)
{
    g_autofree const char **names = g_new(const char *, count);

    for (int i = 0; i < count; i++)
        names[i] = TWO_SIDES[i >= before];

    g_autoptr(Comparison) comparison = comparison_new(names, count);
    Item *item = comparison_item(comparison, SUBJECT_SUMMARY, NULL, "metric", NULL);

    for (int i = 0; i < count; i++)
        item_add(item, i, values[i]);
    return difference_of(comparison, item, 1);
}

static void assert_within(double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%g is not %g", actual, expected);
}

/* Student's data on sleep, for which R's t.test(var.equal = TRUE) gives -0.203874 to 3.363874. */
TEST(the_interval_of_repeats_is_students)
{
    const double sleep[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0,
                            1.9, 0.8,  1.1,  0.1,  -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};
    const Difference difference = difference_between(sleep, 10, 20);

    assert_within(difference.change - difference.noise, -0.203874, 1e-4);
    assert_within(difference.change + difference.noise, 3.363874, 1e-4);
    assert_within(difference_between((double[]){1, 2, 3, 9}, 3, 4).noise, 4.30265 * sqrt(4.0 / 3), 1e-3);
    assert_true(isnan(difference_between((double[]){1, 2}, 1, 2).noise));
}

/* By Box and Muller. */
static double draw_normal(GRand *chance)
{
    return sqrt(-2 * log(1 - g_rand_double(chance))) * cos(2 * G_PI * g_rand_double(chance));
}

TEST(chance_leaves_the_interval_one_time_in_twenty)
{
    enum { TRIALS = 4000, MOST = 14 };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);

    for (int count = 3; count <= MOST; count++) {
        int outside = 0;

        for (int trial = 0; trial < TRIALS; trial++) {
            double values[MOST];

            for (int i = 0; i < count; i++)
                values[i] = draw_normal(chance);

            const Difference difference = difference_between(values, count / 2, count);

            outside += fabs(difference.change) > difference.noise;
        }
        assert_within(100.0 * outside / TRIALS, 5, 1.2);
    }
}

/* Half of 10,000 samples has a binomial deviation of 50 samples, or 0.5 s, on each side. */
TEST(a_change_within_the_sampling_error_is_noise)
{
    g_autoptr(Table) within = table_of_pair(timed_run(50, 50), timed_run(51, 49), SUBJECT_FUNCTIONS);
    g_autoptr(Table) beyond = table_of_pair(timed_run(50, 50), timed_run(58, 42), SUBJECT_FUNCTIONS);

    assert_within(number_at(within, 0, "noise_pct_b"), 100 * 1.96 * 0.5 * sqrt(2) / 50, 0.01);
    assert_string_equal(text_at(within, 0, "verdict_b"), "noise");
    assert_string_equal(text_at(beyond, 0, "verdict_b"), "slower");
    assert_string_equal(text_at(beyond, 1, "verdict_b"), "faster");
}

TEST(without_repeats_what_the_machine_may_have_caused_gets_no_verdict)
{
    g_autoptr(Table) small = table_of_pair(timed_run(50, 50), timed_run(52, 48), SUBJECT_FUNCTIONS);
    g_autoptr(Table) even = table_of_pair(timed_run(50, 50), timed_run(62, 62), SUBJECT_FUNCTIONS);
    g_autoptr(Table) uneven = table_of_pair(timed_run(50, 50), timed_run(62, 50), SUBJECT_FUNCTIONS);
    g_autoptr(Table) large = table_of_pair(timed_run(50, 50), timed_run(70, 70), SUBJECT_FUNCTIONS);

    assert_null(table_text(small, 0, "verdict_b"));
    assert_null(table_text(even, 0, "verdict_b"));
    assert_string_equal(text_at(uneven, 0, "verdict_b"), "slower");
    assert_string_equal(text_at(large, 0, "verdict_b"), "slower");
}

TEST(many_differences_at_once_need_a_wider_interval)
{
    /* The normal distribution's points for 0.05 / 50 and 0.05 / 500, two-sided. */
    assert_within(1.96 * noise_factor_for_many(1), 1.96, 0.011);
    assert_within(1.96 * noise_factor_for_many(50), 3.291, 0.011);
    assert_within(1.96 * noise_factor_for_many(500), 3.891, 0.011);
}

/* The gate */

/* Compares three repeats a side, in which `hot` takes HOT_S. FAILED names the regressions above 15%. */
static void check_gate(const double hot_s[6], double cold_s, const char *failed)
{
    Run *runs[6];

    for (int i = 0; i < 6; i++)
        runs[i] = timed_run(hot_s[i], cold_s);

    g_autoptr(Comparison) comparison = compare(runs, REPEATS, 6);
    g_autoptr(GArray) regressions = find_regressions(comparison, 15);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < regressions->len; i++)
        g_string_append_printf(names, "%s%s", i ? " " : "",
                               g_array_index(regressions, Regression, i).item->name);
    assert_string_equal(names->str, failed);
}

TEST(the_gate_wants_a_rise_above_the_limit_and_beyond_the_noise)
{
    check_gate((double[]){6, 6.2, 5.8, 9, 9.3, 8.7}, 4, "cpu_s hot");
    check_gate((double[]){6, 6.2, 5.8, 9, 9.3, 8.7}, 30, "hot");
    check_gate((double[]){60, 60, 60, 68, 68, 68}, 1, "");
    check_gate((double[]){6, 3, 9, 9, 6, 12}, 4, "");
    check_gate((double[]){9, 9, 9, 6, 6, 6}, 4, "");
}

TEST(the_gate_leaves_out_what_is_small_or_has_few_samples)
{
    check_gate((double[]){2, 2, 2, 4, 4, 4}, 100, "");
    check_gate((double[]){0.04, 0.04, 0.04, 0.06, 0.06, 0.06}, 0.4, "");
}

/* Scaling */

/* Each of the RANKS lives for ELAPSED_S; the last one takes twice as long in `skewed`. */
static Run *mpi_run(int ranks, double elapsed_s, double even_s)
{
    Run *run = run_builder_new();

    for (int rank = 0; rank < ranks; rank++) {
        const Id process = run_builder_process(run, "/app", NONE, rank);

        run_process(run, process)->end_ns = run_thread(run, process)->end_ns = SECONDS(elapsed_s);
        run_builder_time(run, "even", even_s, 0);
        run_builder_time(run, "skewed", rank == ranks - 1 ? 1 : 0.5, 0);
        run_builder_time(run, "brief", 0.02, 0);
    }
    return run;
}

TEST(ranks_make_a_study_of_strong_or_weak_scaling)
{
    g_autoptr(Comparison) comparison = compare((Run *[]){mpi_run(2, 10, 8), mpi_run(8, 4, 2)}, TWO_SIDES, 2);
    g_autoptr(Table) strong = table_make(&SCALING_TABLE, comparison);
    const int even = row_with(strong, "function", "even"), skewed = row_with(strong, "function", "skewed");

    assert_true(comparison_is_scaling(comparison));
    assert_close(number_at(strong, 0, "workers_b"), 8);
    assert_close(number_at(strong, 0, "speedup_b"), 2.5);
    assert_close(number_at(strong, 0, "efficiency_pct_b"), 62.5);
    assert_close(number_at(strong, even, "efficiency_pct_b"), 100);
    assert_close(number_at(strong, skewed, "efficiency_pct_b"), 25);
    assert_true(isnan(number_at(strong, row_with(strong, "function", "brief"), "speedup_b")));
    comparison->weak = true;

    g_autoptr(Table) weak = table_make(&SCALING_TABLE, comparison);

    assert_close(number_at(weak, skewed, "speedup_b"), 4);
    assert_close(number_at(weak, skewed, "efficiency_pct_b"), 100);
}

TEST(more_cpu_time_on_more_ranks_is_slower_only_for_the_same_work_each)
{
    g_autoptr(Comparison) comparison =
        compare((Run *[]){mpi_run(1, 10, 8), mpi_run(2, 14, 12)}, TWO_SIDES, 2);
    g_autoptr(Table) strong = table_make(&SUBJECT_TABLES[SUBJECT_FUNCTIONS], comparison);
    g_autoptr(Table) summary = table_make(&SUBJECT_TABLES[SUBJECT_SUMMARY], comparison);

    assert_string_equal(text_at(strong, row_with(strong, "function", "even"), "verdict_b"), "higher");
    assert_string_equal(text_at(summary, row_with(summary, "metric", "cpu_s"), "label"), "CPU time");
    comparison->weak = true;

    g_autoptr(Table) weak = table_make(&SUBJECT_TABLES[SUBJECT_FUNCTIONS], comparison);

    assert_string_equal(text_at(weak, row_with(weak, "function", "even"), "verdict_b"), "slower");
}

TEST(more_ranks_are_judged_by_their_elapsed_time_alone)
{
    g_autoptr(Comparison) level = compare((Run *[]){mpi_run(1, 10, 8), mpi_run(4, 10, 8)}, TWO_SIDES, 2);
    g_autoptr(Comparison) slower = compare((Run *[]){mpi_run(1, 10, 8), mpi_run(4, 12, 8)}, TWO_SIDES, 2);
    g_autoptr(GArray) none = find_regressions(level, 15);
    g_autoptr(GArray) one = find_regressions(slower, 15);

    assert_int_equal(none->len, 0);
    assert_int_equal(one->len, 1);
    assert_string_equal(g_array_index(one, Regression, 0).item->name, "elapsed_s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_follow_their_text_when_they_move_swap_or_are_indented),
        cmocka_unit_test(an_edited_loop_keeps_its_partner_and_a_new_one_has_none),
        cmocka_unit_test(without_the_source_loops_match_by_order_and_then_by_line),
        cmocka_unit_test(a_directive_stands_for_the_loop_beneath_it),
        cmocka_unit_test(clones_and_versions_do_not_count),
        cmocka_unit_test(the_loops_of_one_line_are_added_in_each_thread),
        cmocka_unit_test(nested_loops_of_one_line_count_once),
        cmocka_unit_test(a_library_is_a_category_only_if_it_is_one_wherever_it_ran),
        cmocka_unit_test(the_interval_of_repeats_is_students),
        cmocka_unit_test(chance_leaves_the_interval_one_time_in_twenty),
        cmocka_unit_test(a_change_within_the_sampling_error_is_noise),
        cmocka_unit_test(without_repeats_what_the_machine_may_have_caused_gets_no_verdict),
        cmocka_unit_test(many_differences_at_once_need_a_wider_interval),
        cmocka_unit_test(the_gate_wants_a_rise_above_the_limit_and_beyond_the_noise),
        cmocka_unit_test(the_gate_leaves_out_what_is_small_or_has_few_samples),
        cmocka_unit_test(ranks_make_a_study_of_strong_or_weak_scaling),
        cmocka_unit_test(more_cpu_time_on_more_ranks_is_slower_only_for_the_same_work_each),
        cmocka_unit_test(more_ranks_are_judged_by_their_elapsed_time_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Who is a rank, a launcher or a computing thread, and when a run earns a warning. */
#include <string.h>

#include "model/warnings.h"
#include "run_builder.h"
#include "unit.h"

/* CODES has a space after each. */
static void assert_warnings(const Run *run, const char *codes)
{
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Warnings) warnings = warnings_of_run(model);
    g_autoptr(GString) found = g_string_new(NULL);

    for (guint i = 0; i < warnings->all->len; i++)
        g_string_append_printf(found, "%s ", warnings_at(warnings, i)->code);
    assert_string_equal(found->str, codes);
}

/* Each works for SECONDS, on the CPU that is its number modulo CPUS. */
static Run *team_run(int threads, int cpus, double seconds)
{
    Run *run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    for (Id i = 0; i < threads; i++) {
        if (i > 0)
            run_builder_thread(run, i);
        run_builder_time(run, "main", seconds, 0);
        run_add_thread_cpu(run, &(ThreadCpu){i, i % cpus, 1});
    }
    return run;
}

TEST(a_rank_is_the_outermost_process_with_a_variable_and_mpi)
{
    g_autoptr(Run) run = run_builder_new();
    Id script = run_builder_process(run, "/bin/bash", NONE, NONE);
    Id mpirun = run_builder_process(run, "/usr/bin/mpiexec.hydra", script, 0);
    Id wrapper = run_builder_process(run, "/bin/sh", mpirun, NONE);
    Id rank = run_builder_process(run, "/app", wrapper, 3);
    Id forked = run_builder_process(run, "/app", rank, 3);
    Id gzip = run_builder_process(run, "/bin/gzip", script, NONE);

    run_process(run, script)->rank = run_process(run, gzip)->rank = 0;
    run_process(run, wrapper)->rank = 3;

    g_autoptr(RunModel) model = run_model_new(run, NULL);
    assert_int_equal(model->totals.launchers, 3);
    assert_int_equal(model->totals.ranks, 1);
    assert_int_equal(model->processes[rank].rank, 3);
    assert_int_equal(model->processes[forked].role, ROLE_PLAIN);
    assert_int_equal(model->processes[gzip].role, ROLE_PLAIN);
}

TEST(a_singletons_daemon_is_no_rank)
{
    g_autoptr(Run) run = run_builder_new();
    Id program = run_builder_process(run, "/app", NONE, NONE);
    Id daemon = run_builder_process(run, "/usr/bin/orted", program, 0);
    g_autoptr(RunModel) model = run_model_new(run, NULL);

    assert_int_equal(model->processes[program].role, ROLE_PLAIN);
    assert_int_equal(model->processes[daemon].role, ROLE_LAUNCHER);
}

TEST(a_static_mpi_makes_a_rank)
{
    g_autoptr(Run) run = run_builder_new();

    run_process(run, run_builder_process(run, "/app", NONE, NONE))->rank = 2;
    run_builder_time(run, "main PMPI_Barrier", 1, 0);

    g_autoptr(RunModel) model = run_model_new(run, NULL);
    assert_int_equal(model->processes[0].rank, 2);
}

TEST(helper_threads_do_not_compute)
{
    g_autoptr(Run) run = team_run(1, 1, 10);
    Id idle_member = run_builder_thread(run, 1);
    Id worker = run_builder_thread(run, NONE);

    run_builder_time(run, "work", 0.5, 0);
    Id progress = run_builder_thread(run, NONE);
    run_builder_time(run, "libopen-pal.so.40:?", 9, 0);

    g_autoptr(RunModel) model = run_model_new(run, NULL);
    assert_true(model->threads[idle_member].computing);
    assert_true(model->threads[worker].computing);
    assert_false(model->threads[progress].computing);
}

TEST(hardware_threads_share_a_core)
{
    g_autoptr(Run) run = team_run(4, 4, 10);

    for (int cpu = 0; cpu < 8; cpu++)
        run_add_cpu(run, &(Cpu){.number = cpu, .core = cpu / 2});

    g_autoptr(RunModel) model = run_model_new(run, NULL);
    assert_int_equal(model->totals.cores, 2);
}

TEST(more_threads_than_cores_is_a_warning_only_at_one_time)
{
    g_autoptr(Run) run = team_run(4, 2, 2);

    assert_warnings(run, "");
    run_host(run, 0)->usable_cores = 2;
    assert_warnings(run, "oversubscribed ");
    run_thread(run, 0)->end_ns = run_thread(run, 1)->end_ns = SECONDS(5);
    run_thread(run, 2)->start_ns = run_thread(run, 3)->start_ns = SECONDS(5);
    assert_warnings(run, "");
}

TEST(a_team_bound_to_one_core_of_many_is_a_warning)
{
    g_autoptr(Run) run = team_run(2, 1, 5);
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Warnings) warnings = warnings_of_run(model);

    assert_non_null(
        strstr(warnings_find(warnings, (const char *[]){"oversubscribed", NULL})->remedy, "binding"));
}

TEST(a_short_run_has_too_few_samples)
{
    g_autoptr(Run) run = team_run(1, 1, 0.5);

    assert_warnings(run, "few-samples ");
    facts_warn(&run->facts, "not-sampled", NULL, "app is linked statically");
    assert_warnings(run, "not-sampled ");
}

TEST(each_flaw_has_its_warning)
{
    g_autoptr(Run) run = team_run(1, 1, 5);

    facts_warn(&run->facts, "damaged-trace", NULL, "a trace is damaged");
    run_process(run, 0)->ending = PROCESS_CUT_SHORT;
    assert_warnings(run, "damaged-trace incomplete ");
    g_array_set_size(run->facts.warnings, 0);
    run_process(run, 0)->ending = PROCESS_EXITED;

    run_process(run, 0)->lost_samples = 1;
    run_builder_time(run, "... kernel", 1, 0);
    assert_warnings(run, "lost-samples truncated-stacks ");
    run_thread(run, 0)->cpu_ns += SECONDS(1);
    run_process(run, 0)->cpu_ns += SECONDS(2);
    run_module(run, 0)->has_debug_info = 0;
    settings_add(&run->facts.settings, "library", "libtypo*");
    assert_warnings(run, "lost-samples truncated-stacks unsampled-time missing-cpu-time no-debug-info "
                         "unmatched-pattern ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_is_the_outermost_process_with_a_variable_and_mpi),
        cmocka_unit_test(a_singletons_daemon_is_no_rank),
        cmocka_unit_test(a_static_mpi_makes_a_rank),
        cmocka_unit_test(helper_threads_do_not_compute),
        cmocka_unit_test(hardware_threads_share_a_core),
        cmocka_unit_test(more_threads_than_cores_is_a_warning_only_at_one_time),
        cmocka_unit_test(a_team_bound_to_one_core_of_many_is_a_warning),
        cmocka_unit_test(a_short_run_has_too_few_samples),
        cmocka_unit_test(each_flaw_has_its_warning),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

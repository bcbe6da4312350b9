/* On nodes that differ, each figure comes from the host that ran the code. */
#include "format/plan.h"
#include "model/efficiency/what_ifs.h"
#include "model/run/function_hosts.h"
#include "run_builder.h"
#include "unit.h"

static void add_host(Run *run, const char *name, int64_t vector_bits)
{
    const Id host = run_add_host(run, &(Host){.name = name, .vector_bits = vector_bits});

    run_builder_process(run, "/app", NONE, host);
}

static Id function_of(const Run *run, Id stack)
{
    return run_location(run, run_stack(run, stack)->location)->function;
}

TEST(a_function_has_the_vectors_of_its_own_hosts)
{
    g_autoptr(Run) run = run_builder_new();

    run_host(run, 0)->vector_bits = 128;
    run_builder_process(run, "/bin/sh", NONE, NONE);
    run_builder_time(run, "script", 0.1, 0);
    add_host(run, "wide", 512);

    const Id on_one = function_of(run, run_builder_time(run, "main solve", 5, 0));
    const Id on_all = function_of(run, run_builder_time(run, "main relax", 5, 0));

    add_host(run, "narrow", 256);
    run_builder_time(run, "main relax", 5, 0);
    add_host(run, "unknown", NONE);
    run_builder_time(run, "main relax", 5, 0);

    const Id on_unknown = function_of(run, run_builder_time(run, "main output", 5, 0));
    g_autoptr(RunModel) model = run_model_new(run, NULL);

    assert_int_equal(function_vector_bits(model, on_one), 512);
    assert_int_equal(function_vector_bits(model, on_all), 256);
    assert_int_equal(function_vector_bits(model, on_unknown), 0);
}

TEST(an_idle_host_hides_no_estimate)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/usr/bin/srun", NONE, NONE);
    add_host(run, "wide", 256);

    Loop *loop = run_loop(run, run_builder_loop(run, "relax", NONE, 10, 20));

    loop->instructions = 12;
    loop->dp_flops = 6;
    loop->paths = 1;
    run_builder_time(run, "main relax#0", 10, 0);
    run_builder_capture(run, 0, 4);

    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(WhatIfs) what_ifs = what_ifs_new(model);

    assert_int_equal(what_ifs->loops->len, 1);
    assert_close(what_ifs_loop(what_ifs, 0)->speedup[IF_FULLY], 4);
}

static int64_t elapsed_ns(const Run *run)
{
    g_autoptr(RunModel) model = run_model_new(run, NULL);

    return model->totals.elapsed_ns;
}

TEST(a_wait_for_plans_is_that_of_the_pid_on_its_own_host)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/usr/bin/srun", NONE, NONE);
    add_host(run, "beta", 256);
    run_process(run, 1)->pid = 100;
    run_builder_time(run, "main", 1, 0);

    g_array_append_vals(run->facts.settings.plan_delays, &(PlanDelay){"alpha", 100, SECONDS(3)}, 1);
    assert_int_equal(elapsed_ns(run), SECONDS(10));
    g_array_append_vals(run->facts.settings.plan_delays, &(PlanDelay){"beta", 100, SECONDS(2)}, 1);
    assert_int_equal(elapsed_ns(run), SECONDS(8));
}

TEST(clocks_that_differ_make_no_run_longer_than_its_command)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/app", NONE, 0);
    add_host(run, "beta", 256);
    run_process(run, 1)->start_ns = SECONDS(20);
    run_process(run, 1)->end_ns = SECONDS(30);
    assert_int_equal(elapsed_ns(run), run->facts.wall_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_has_the_vectors_of_its_own_hosts),
        cmocka_unit_test(an_idle_host_hides_no_estimate),
        cmocka_unit_test(a_wait_for_plans_is_that_of_the_pid_on_its_own_host),
        cmocka_unit_test(clocks_that_differ_make_no_run_longer_than_its_command),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The findings that depend on the CPU, on hosts that the tests may not have. */
#include "model/findings/finding.h"
#include "run_builder.h"
#include "unit.h"

/* 10 s in one loop of FUNCTION, which computes on 256 bits and moves no data. */
static Run *vector_run(const char *function, int64_t host_bits)
{
    Run *run = run_builder_new();
    g_autofree char *stack = g_strdup_printf("main %s#0", function);

    run_host(run, 0)->vector_bits = host_bits;
    run_builder_process(run, "/app", NONE, NONE);

    Loop *loop = run_loop(run, run_builder_loop(run, function, NONE, 10, 20));

    loop->instructions = 20;
    loop->dp_flops = loop->vector_flops = 64;
    loop->vector_bits = 256;
    run_builder_time(run, stack, 10, 0);
    run_builder_memory(run);
    run_builder_capture(run, 0, 10);
    return run;
}

/* CODE is that of the only finding; NULL if there must be none. */
static void check(const Run *run, const char *code, double gain_s)
{
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Findings) findings = findings_new(model->flat);

    assert_int_equal(findings->all->len, code != NULL);
    if (!code)
        return;
    assert_string_equal(g_array_index(findings->all, Finding, 0).code, code);
    assert_close(g_array_index(findings->all, Finding, 0).gain_s, gain_s);
}

TEST(vectors_are_narrow_only_if_every_host_that_ran_them_has_wider_ones)
{
    g_autoptr(Run) run = vector_run("relax", 512);
    g_autoptr(Run) unknown = vector_run("relax", NONE);

    check(run, "narrow-vectors", 5);
    run_add_host(run, &(Host){.name = "beta", .usable_cores = 64, .vector_bits = 256});
    check(run, "narrow-vectors", 5);
    run_builder_process(run, "/app", NONE, NONE);
    run_builder_time(run, "main relax#0", 10, 0);
    check(run, NULL, 0);
    check(unknown, NULL, 0);
}

TEST(haswell_kernels_are_old_only_beside_avx512)
{
    g_autoptr(Run) old = vector_run("libopenblas.so.0:dgemm_kernel_HASWELL", 512);
    g_autoptr(Run) fitting = vector_run("libopenblas.so.0:dgemm_kernel_HASWELL", 256);
    g_autoptr(Run) mended = vector_run("libopenblas.so.0:dgemm_kernel_SKYLAKEX", 512);

    check(old, "blas-kernel", 7.5);
    check(fitting, NULL, 0);
    check(mended, NULL, 0);
}

TEST(the_last_optimization_level_counts)
{
    static const struct {
        const char *options, *code;
    } cases[] = {
        {"GNU C17 12.2.0 -march=x86-64 -g", "unoptimized"},
        {"GNU C17 12.2.0 -g -O2 -O0", "unoptimized"},
        {"GNU C17 12.2.0 -g -O0 -O2", NULL},
        {"GNU AS 2.40", NULL},
        {"Debian clang version 14.0.6", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = vector_run("relax", 256);

        run_function(run, run_loop(run, 0)->function)->compilation =
            run_add_compilation(run, &(Compilation){cases[i].options});
        check(run, cases[i].code, 10);
    }
}

TEST(a_loop_without_a_sample_of_its_own_is_told_of_libm)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    run_builder_loop(run, "waves", NONE, 10, 20);
    run_builder_time(run, "main waves#0>sin libm.so.6:sin", 10, 0);
    check(run, "scalar-libm", 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_are_narrow_only_if_every_host_that_ran_them_has_wider_ones),
        cmocka_unit_test(haswell_kernels_are_old_only_beside_avx512),
        cmocka_unit_test(the_last_optimization_level_counts),
        cmocka_unit_test(a_loop_without_a_sample_of_its_own_is_told_of_libm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

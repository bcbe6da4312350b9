/* The findings that depend on the CPU, on hosts that the tests may not have. */
#include "sketch.h"
#include "unit.h"
#include "views/findings/finding.h"

/* 10 s in one loop of FUNCTION, which computes on 256 bits and moves no data. */
static Run *vector_run(const char *function, int64_t host_bits)
{
    Run *run = sketch_run();
    g_autofree char *stack = g_strdup_printf("main %s#0", function);

    run_host(run, 0)->vector_bits = host_bits;
    sketch_process(run, "/app", NONE, NONE);

    Loop *loop = run_loop(run, sketch_loop(run, function, NONE, 10, 20));

    loop->instructions = 20;
    loop->dp_flops = loop->vector_flops = 64;
    loop->vector_bits = 256;
    sketch_time(run, stack, 10, 0);
    return run;
}

/* CODE is that of the only finding; NULL if there must be none. */
static void check(const Run *run, const char *code, double gain_s)
{
    g_autoptr(RunView) view = run_view_new(run, NULL);
    g_autoptr(Findings) findings = findings_new(view->coverage);

    assert_int_equal(findings->all->len, code != NULL);
    if (!code)
        return;
    assert_string_equal(g_array_index(findings->all, Finding, 0).code, code);
    assert_close(g_array_index(findings->all, Finding, 0).gain_s, gain_s);
}

TEST(vectors_are_narrow_only_if_every_host_has_wider_ones)
{
    g_autoptr(Run) run = vector_run("relax", 512);
    g_autoptr(Run) unknown = vector_run("relax", NONE);

    check(run, "narrow-vectors", 5);
    run_add_host(run, &(Host){.name = "beta", .usable_cores = 64, .vector_bits = 256});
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_are_narrow_only_if_every_host_has_wider_ones),
        cmocka_unit_test(haswell_kernels_are_old_only_beside_avx512),
        cmocka_unit_test(the_last_optimization_level_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

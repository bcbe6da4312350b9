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

/* What a scalar loop of 2 FLOPs and 24 bytes did in 10 s, on a core of 4 GHz with 256-bit vectors. */
typedef enum { TRIAD, DOT, SPARSE_DOT } Kernel;

typedef struct {
    Kernel kernel;
    double cycles; /* for an iteration */
    int64_t trips;
    int64_t rows; /* the trips of the loop around it */
} Nest;

static Run *nest_run(Nest nest)
{
    Run *run = run_builder_new();
    const int64_t iterations = llround(40e9 / nest.cycles), entries = iterations / nest.trips;

    run_host(run, 0)->vector_bits = 256;
    run_host(run, 0)->dp_peak_mflops = 64000;
    run_process(run, run_builder_process(run, "/app", NONE, NONE))->counting = COUNTING_EXACT;

    const Id outer = run_builder_loop(run, "sweep", NONE, 10, 20),
             inner = run_builder_loop(run, "sweep", outer, 11, 12);
    Loop *loop = run_loop(run, inner);

    run_builder_time(run, "main sweep#1", 10, 0);
    loop->instructions = 6;
    loop->dp_flops = 2;
    loop->loads = 3;
    loop->bytes = 24;
    loop->sum_additions = loop->sum_chain = nest.kernel != TRIAD;
    loop->indirect_accesses = nest.kernel == SPARSE_DOT;
    loop->paths = 1;
    run_function(run, loop->function)->arithmetic = ARITHMETIC_COUNTED;
    for (Id id = 0; id < rows_in(run->process_modules); id++)
        run_process_module(run, id)->patched = 1;
    run_add_count(
        run, &(Count){0, loop->function, outer, {.iterations = entries, .entries = entries / nest.rows}});
    run_add_count(
        run,
        &(Count){0, loop->function, inner, {0, 2 * iterations, 0, 0, 24 * iterations, iterations, entries}});
    return run;
}

static void check_nest(Nest nest, const char *code, double gain_s)
{
    g_autoptr(Run) run = nest_run(nest);

    check(run, code, gain_s);
}

TEST(a_mended_loop_still_moves_its_data)
{
    /* A quarter of a cycle for 24 bytes in vectors; a whole one for three loads that cannot be. */
    check_nest((Nest){DOT, 4, 1000, 10}, "addition-chain", 10 * (1 - 0.25 / 4));
    check_nest((Nest){SPARSE_DOT, 4, 1000, 10}, "addition-chain", 10 * (1 - 1.0 / 4));
    check_nest((Nest){TRIAD, 1, 1000, 10}, "scalar-loop", 10 * (1 - 0.25));
}

TEST(a_sum_is_blamed_only_if_it_sets_the_pace)
{
    check_nest((Nest){SPARSE_DOT, 2, 10, 10}, NULL, 0);
    check_nest((Nest){SPARSE_DOT, 40, 1000, 10}, NULL, 0);
}

TEST(a_slow_sweep_in_short_rows_waits_for_memory)
{
    check_nest((Nest){TRIAD, 5, 100, 100000}, NULL, 0);
    check_nest((Nest){TRIAD, 5, 100, 10}, "scalar-loop", 10 * (1 - 1.0 / 8));
    check_nest((Nest){TRIAD, 2, 100, 100000}, "scalar-loop", 10 * (1 - 1.0 / 8));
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
    check(run, "scalar-libm", 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mended_loop_still_moves_its_data),
        cmocka_unit_test(a_sum_is_blamed_only_if_it_sets_the_pace),
        cmocka_unit_test(a_slow_sweep_in_short_rows_waits_for_memory),
        cmocka_unit_test(vectors_are_narrow_only_if_every_host_that_ran_them_has_wider_ones),
        cmocka_unit_test(haswell_kernels_are_old_only_beside_avx512),
        cmocka_unit_test(the_last_optimization_level_counts),
        cmocka_unit_test(a_loop_without_a_sample_of_its_own_is_told_of_libm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

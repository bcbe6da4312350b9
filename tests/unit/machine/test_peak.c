/* The peak rate of a core, and its cache. */
#include "machine/peak.h"

#include "machine/burst.h"
#include "scratch.h"
#include "unit.h"

static char *cache_file(void)
{
    g_autofree char *identity = bursts_cpu_identity();

    return g_build_filename(g_getenv("XDG_CACHE_HOME"), "hotloop", "peaks", identity, NULL);
}

/* A chain of integer multiplications takes three cycles a link, on every x86-64 core of note. */
static double clock_ghz(void)
{
    enum { LINKS = 300 * 1000, CYCLES = 3, TRIES = 500 };
    double best = 0;

    for (int i = 0; i < TRIES; i++) {
        uint64_t left = LINKS, value = 3;
        gint64 start_us = g_get_monotonic_time();

        __asm__ volatile("1: imul %1, %1; dec %0; jnz 1b" : "+r"(left), "+r"(value) : : "cc");

        double ghz = 1e-3 * LINKS * CYCLES / (double)(g_get_monotonic_time() - start_us);

        best = MAX(best, ghz);
    }
    return best;
}

TEST(the_peak_is_what_one_or_two_units_do_in_a_cycle)
{
    /* The peak is the best of 0.2 s, so the clock is the best of as long, around it. */
    const double ghz_before = clock_ghz();
    Peak peak = peak_of_one_core();
    const double ghz_after = clock_ghz();
    double flops_per_cycle = peak.double_gflops / MAX(ghz_before, ghz_after);
    double two_units = __builtin_cpu_supports("avx512f") ? 32
                       : __builtin_cpu_supports("fma")   ? 16
                       : __builtin_cpu_supports("avx")   ? 8
                                                         : 4;

    assert_in_range(100 * flops_per_cycle / two_units, 35, 140);
    assert_in_range(100 * peak.single_gflops / peak.double_gflops, 160, 250);
    assert_true(peak_of_one_core().double_gflops == peak.double_gflops);
}

TEST(the_cache_is_believed_only_if_it_makes_sense)
{
    g_autofree char *path = cache_file();

    assert_true(g_file_set_contents(path, "[peak]\nsingle_gflops=0.5\ndouble_gflops=0.25\n", -1, NULL));
    assert_true(peak_of_one_core().double_gflops == 0.25);
    assert_true(g_file_set_contents(path, "[peak]\nsingle_gflops=0.5\ndouble_gflops=nan\n", -1, NULL));
    assert_true(peak_of_one_core().single_gflops > 1);
}

int main(void)
{
    g_autoptr(Scratch) cache = scratch_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_is_what_one_or_two_units_do_in_a_cycle),
        cmocka_unit_test(the_cache_is_believed_only_if_it_makes_sense),
    };

    g_setenv("XDG_CACHE_HOME", cache, TRUE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

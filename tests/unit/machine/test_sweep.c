/* A bandwidth is right only if a sweep moves the bytes that it is credited with. */
#include <glib.h>

#include "machine/sweep.h"
#include "unit.h"

static void a_triad_covers_its_length_and_no_more(void **state G_GNUC_UNUSED)
{
    enum { STRIDE = 4 * SWEEP_GRAIN, LENGTH = 3 * SWEEP_GRAIN, COUNT = STRIDE / sizeof(float) };
    static float arrays[SWEEP_ARRAYS][COUNT] __attribute__((aligned(SWEEP_GRAIN)));
    const Sweeps sweeps = sweeps_of_this_cpu();

    for (int i = 0; i < COUNT; i++) {
        arrays[1][i] = (float)i;
        arrays[2][i] = (float)(2 * i + 1);
    }
    sweeps.triad((char *)arrays, STRIDE, LENGTH, 2);
    sweeps.read((char *)arrays, STRIDE, STRIDE, 2);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal((int)arrays[0][i], i * sizeof(float) < LENGTH ? 3 * i + 1 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_triad_covers_its_length_and_no_more)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* OpenMP constructs of every kind, for two threads. The tests find their lines by the comments. */
#include "truth.h"

#include <omp.h>

static double seconds; /* that each thread spends in each construct */

/* One letter, which a demangler takes for the type "signed char". */
DISTINCT void a(void)
{
    burn(seconds);
}

DISTINCT void two(void)
{
#pragma omp parallel /* first */
    burn(seconds);
#pragma omp parallel /* second */
    burn(2 * seconds);
}

DISTINCT void nested(void)
{
#pragma omp parallel num_threads(1) /* outer */
    {
#pragma omp parallel num_threads(2) /* inner */
        burn(seconds);
        spin(1);
    }
}

DISTINCT void tasks(void)
{
#pragma omp parallel /* producer */
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task /* task */
        burn(seconds / 2);
    }
}

INLINED void inlined(void)
{
#pragma omp parallel /* inlined */
    burn(seconds);
}

/* With optimisation the region is a jump, and so on no stack. */
DISTINCT void jumps(void)
{
#pragma omp parallel /* jump */
    a();
    spin(1);
}

DISTINCT void delegates(void)
{
#pragma omp parallel /* worker alone */
    if (omp_get_thread_num() == 1)
        burn(seconds);
    spin(1);
}

DISTINCT void shared(int times)
{
#pragma omp parallel /* shared */
    burn(times * seconds);
    spin(1);
}

DISTINCT void brief(void)
{
    shared(1);
    spin(1);
}

DISTINCT void lengthy(void)
{
    shared(3);
    spin(1);
}

/* The worker has nothing to do but wait. */
DISTINCT void lopsided(void)
{
#pragma omp parallel /* lopsided */
    if (omp_get_thread_num() == 0)
        burn(seconds);
}

int main(int count, char **arguments)
{
    CHECK(count >= 2);
    seconds = atof(arguments[1]);
    omp_set_num_threads(2);
    omp_set_max_active_levels(2);
    if (count > 2) {
        lopsided();
        return 0;
    }
    two();
    nested();
    tasks();
    inlined();
    jumps();
    delegates();
    brief();
    lengthy();
    return 0;
}

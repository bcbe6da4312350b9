/* Sums for as many seconds as its argument says, and prints its FLOPs. With -DLIBRARY it is only the sum, and
 * with -DCALLER only the rest. */
#include "truth.h"

#ifndef NAME
#define NAME summing
#endif

long NAME(double seconds);

#ifndef CALLER
DISTINCT long NAME(double seconds)
{
    enum { STEPS = 100000 };
    Pace pace = pace_for(seconds);
    volatile float sum = 0;

    while (pace_continues(&pace))
        for (int i = 0; i < STEPS; i++)
            sum += 1;
    tell("%s=%f", __func__, pace.spent);
    return pace.steps * STEPS;
}
#endif

#ifndef LIBRARY
int main(int count, char **arguments)
{
    CHECK(count == 2);
    tell("sp_flops=%ld", NAME(atof(arguments[1])));
}
#endif

/* Work whose every sample has another deep stack, so that its trace grows fast. */
#pragma once

#include "truth.h"

static unsigned long dice = 1;

DISTINCT static double wandering(int depth, double seconds)
{
    if (depth == 0)
        return burn(seconds);
    dice = dice * 6364136223846793005 + 1;
    /* The arithmetic keeps the two calls apart, and neither is a tail call. */
    return dice >> 63 ? wandering(depth - 1, seconds) + 1e-15 : wandering(depth - 1, seconds) * (1 + 1e-15);
}

static inline void wander(double seconds)
{
    double spent = 0;

    while (spent < seconds)
        spent += wandering(400, 0.002);
    tell("wandering=%f", spent);
}

/* Work whose every sample has another deep stack, so that its trace grows fast. */
#pragma once

#include "truth.h"

static unsigned long dice = 1;

DISTINCT static unsigned wandering(int depth)
{
    if (depth == 0) {
        spin(1000000);
        return 1;
    }
    dice = dice * 6364136223846793005 + 1;
    /* The arithmetic keeps the two calls apart, and neither is a tail call. */
    return dice >> 63 ? wandering(depth - 1) ^ 1 : wandering(depth - 1) >> 1;
}

static void descend(void)
{
    dice += wandering(400);
}

static inline void wander(double seconds)
{
    tell("wandering=%f", repeat(descend, seconds));
}

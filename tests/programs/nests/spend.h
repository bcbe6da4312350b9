#pragma once

#include "truth.h"

/* Repeats CALL for SECONDS of CPU time, and prints the time that it took. */
#define SPEND(name, seconds, call)       \
    do {                                 \
        Pace pace = pace_for(seconds);   \
        while (pace_continues(&pace))    \
            call;                        \
        tell("%s=%f", name, pace.spent); \
    } while (0)

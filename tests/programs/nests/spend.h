#pragma once

#include "truth.h"

/* The kernels take turns, so that a spell of load on the machine falls on all alike. */
enum { ROUNDS = 10 };

/* Repeats CALL for one round's part of SECONDS of CPU time, and prints the time that it has taken so far. */
#define SPEND(name, seconds, call)                     \
    do {                                               \
        static double spent;                           \
        Pace pace = pace_for((seconds) / (int)ROUNDS); \
        while (pace_continues(&pace))                  \
            call;                                      \
        tell("%s=%f", name, spent += pace.spent);      \
    } while (0)

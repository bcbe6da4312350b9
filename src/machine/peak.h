/* The most floating-point operations that one core of this host can do. */
#pragma once

typedef struct {
    double single_gflops, double_gflops;
} Peak;

/* The first call for a model of CPU measures, which takes a core for a quarter of a second: so call it only
 * after the program has ended. Later ones read the cache. It cannot fail. */
Peak peak_of_one_core(void);

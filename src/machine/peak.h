/* The most floating-point operations that one core of this host can do. */
#pragma once

#include <stdbool.h>

typedef struct {
    double single_gflops, double_gflops;
} Peak;

/* The first call for a model of CPU measures, which takes a core for a quarter of a second: so call it only
 * after the program has ended. Later ones read the cache. It cannot fail. */
Peak peak_of_one_core(void);

/* The same if the cache has it. It never measures. */
bool peak_recall(Peak *peak);

/* Leaves this host's peak in the directory RAW, if it can, so that analysis can run elsewhere. */
void peak_save(const char *raw);

/* What peak_save wrote on HOST. */
bool peak_load(const char *raw, const char *host, Peak *peak);

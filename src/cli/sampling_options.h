/* The options of `hotloop run` that say how many samples to take, and of which part of the run. */
#pragma once

#include <stdbool.h>

#include "base/settings.h"

typedef struct {
    char *rate, *max_size, *start_after, *duration, *ranks; /* as typed, or NULL */
    Settings settings; /* what those mean, from sampling_options_resolve() on */
} SamplingOptions;

/* clang-format off */
#define RATE_OPTION_ENTRIES(options)                                                                       \
    {"rate", 0, 0, G_OPTION_ARG_FILENAME, &(options).rate,                                                   \
     "samples in a second of a thread's CPU time, up to 10000 (default: the kernel's tick)", "HZ"},                                  \
    {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &(options).max_size,                                           \
     "thin the samples to keep each process's trace within SIZE, such as 20M", "SIZE"}
#define SCOPE_OPTION_ENTRIES(options) \
    {"start-after", 0, 0, G_OPTION_ARG_FILENAME, &(options).start_after, \
     "measure nothing until TIME has passed", "TIME"}, \
    {"duration", 0, 0, G_OPTION_ARG_FILENAME, &(options).duration, \
     "measure for TIME; the program runs on", "TIME"}, \
    {"ranks", 0, 0, G_OPTION_ARG_FILENAME, &(options).ranks, \
     "measure only these MPI ranks, as in 0-3,8", "LIST"}
/* clang-format on */

bool sampling_options_resolve(SamplingOptions *options, GError **error);

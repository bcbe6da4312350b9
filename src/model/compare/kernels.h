/* The kernel of a loop: code that was handed to the loop's function and inlined there, such as the lambda or
 * the functor of a `parallel_for`. Loops that share a header's line may have nothing else in common. */
#pragma once

#include "profile/run.h"

typedef struct {
    Id file;      /* NONE if the loop has no kernel, or the profile lacks its code */
    int64_t line; /* the first that has code in any loop with this kernel */
    const char *function;
} Kernel;

/* By loop. The caller frees the array. */
Kernel *kernels_find(const Run *run);

/* Sweeps over memory with the widest loads and stores that this CPU has. */
#pragma once

#include <stddef.h>

enum { SWEEP_ARRAYS = 3, SWEEP_GRAIN = 256 };

/* Goes REPEATS times over LENGTH bytes of each of three arrays, which begin at FIRST and STRIDE bytes apart.
 * All three are multiples of SWEEP_GRAIN. */
typedef void (*Sweep)(char *first, size_t stride, size_t length, size_t repeats);

typedef struct {
    Sweep read;  /* loads them all */
    Sweep triad; /* loads two, and stores their sum in the third */
} Sweeps;

Sweeps sweeps_of_this_cpu(void);

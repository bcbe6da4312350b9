/* Bursts of arithmetic that keep a core's floating-point units as busy as they can be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    void (*run)(uint64_t rounds);
    unsigned flops_per_round;
} Burst;

/* One width of vector, with fused multiply-adds if the CPU has them. */
typedef struct {
    Burst singles, doubles;
} BurstPair;

enum { MOST_BURST_PAIRS = 2 };

/* Gives those that may be the fastest on this CPU, at least one, and returns their number. */
size_t bursts_of_this_cpu(BurstPair pairs[MOST_BURST_PAIRS]);

/* The width of the widest floating-point vectors that the CPU has and the kernel allows. */
int widest_vector_bits(void);

/* Whether this CPU has fused multiply-adds. */
bool bursts_are_fused(void);

/* The fastest that work on one number at a time. */
BurstPair bursts_of_scalars(void);

/* Additions alone, on the widest vectors. Only for a CPU that has fused multiply-adds. */
BurstPair bursts_of_additions(void);

/* Tells this model of CPU from others, and from itself where a hypervisor hides its wider vectors. It is fit
 * for a file's name. The caller frees it. */
char *bursts_cpu_identity(void);

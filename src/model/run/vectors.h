/* What the findings, the what-ifs and the roofline agree on about a loop's use of vectors. */
#pragma once

#include "profile/run.h"

/* A core runs about this many simple instructions during one division or gather. */
enum { SLOW_INSTRUCTION_COST = 12 };

/* Compilers pair up a few operations in loops that they could not vectorize, such as the products of a sum
 * that must keep its order. So code is scalar unless more than half of its FLOPs are in vectors. */
static inline bool is_mostly_scalar(int64_t vector_flops, int64_t flops)
{
    return vector_flops <= flops / 2;
}

static inline int64_t loop_flops(const Loop *loop)
{
    return loop->sp_flops + loop->dp_flops;
}

static inline bool loop_is_scalar(const Loop *loop)
{
    return is_mostly_scalar(loop->vector_flops, loop_flops(loop));
}

/* Whether arithmetic is a large enough part of the work for vectors to help. */
static inline bool loop_is_arithmetic(const Loop *loop)
{
    return 10 * loop_flops(loop) >= loop->instructions;
}

/* How many of the loop's numbers a vector of BITS holds. */
static inline double loop_lanes(const Loop *loop, int64_t bits)
{
    return MAX(1, (double)bits / (loop->sp_flops > loop->dp_flops ? 32 : 64));
}

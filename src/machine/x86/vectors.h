/* What this CPU can compute on. */
#pragma once

/* The width of the widest floating-point vectors that the CPU has and the kernel allows. */
static inline int widest_vector_bits(void)
{
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
}

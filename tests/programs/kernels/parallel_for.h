/* One loop for every kernel, as in Kokkos or RAJA. */
#pragma once

template <class Kernel> __attribute__((always_inline)) inline void parallel_for(long count, Kernel kernel)
{
    for (long i = 0; i < count; i++)
        kernel(i);
}

// kokkos_kernels PUSH DRAG: two tagged kernels of one functor, each for so many thousand sweeps.
#include <Kokkos_Core.hpp>
#include <cstdlib>

struct Push {
};
struct Drag {
};

struct Particles {
    Kokkos::View<double *> speed;
    void operator()(Push, int i) const
    {
        speed(i) = 1 / (speed(i) + 2);
    }
    void operator()(Drag, int i) const
    {
        speed(i) = 3 / (speed(i) + 1);
    }
};

int main(int, char **argv)
{
    const int count = 10000;
    Kokkos::ScopeGuard kokkos;
    const Particles particles{Kokkos::View<double *>("speed", count)};

    for (int sweeps = 1000 * atoi(argv[1]); sweeps > 0; sweeps--)
        Kokkos::parallel_for(Kokkos::RangePolicy<Push>(0, count), particles);
    for (int sweeps = 1000 * atoi(argv[2]); sweeps > 0; sweeps--)
        Kokkos::parallel_for(Kokkos::RangePolicy<Drag>(0, count), particles);
}

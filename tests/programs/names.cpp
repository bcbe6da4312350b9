/* Spends its time in C++ functions whose symbols are mangled. */
#include "truth.h"

namespace physics
{
template <typename Real> struct Grid {
    DISTINCT void relax(Real seconds)
    {
        burn(seconds);
    }
};

struct Field {
    DISTINCT void operator+=(double seconds)
    {
        burn(seconds);
    }
};
} // namespace physics

int main()
{
    physics::Grid<float>().relax(0.1f);
    physics::Field() += 0.1;
}

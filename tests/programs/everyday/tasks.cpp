// Threading Building Blocks: a reduction whose result is fixed, an exception from a task, and then tasks so
// small that the scheduler has all the work.
#include "truth.h"

#include <cmath>
#include <stdexcept>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

using Range = tbb::blocked_range<long>;

extern "C" DISTINCT double add_roots(const Range &range, double sum)
{
    for (long i = range.begin(); i < range.end(); i++)
        sum += std::sqrt(i);
    return sum;
}

static void run_tasks()
{
    tell("sum=%a",
         tbb::parallel_deterministic_reduce(Range(0, 50000000, 10000), 0.0, add_roots, std::plus<>()));
    try {
        tbb::parallel_for(0, 1000, [](int i) {
            if (i == 777)
                throw std::runtime_error("777");
        });
    } catch (const std::runtime_error &error) {
        tell("caught=%s", error.what());
    }
    tbb::parallel_for(
        Range(0, 5000000), [](const Range &) {}, tbb::simple_partitioner());
}

int main()
{
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 4);

    tbb::task_arena(4).execute(run_tasks);
}

/* Known time on known lines, through known callers, in two threads. The tests find lines by their marks. */
#include "truth.h"

enum { ROUNDS = 100000 };

static volatile double sink, divisor = 1.0000001;

INLINED double shrink(double x, double by)
{
    return x / by / by / by / by / by / by / by / by + 1; /* mark: inlined */
}

DISTINCT static void kernel(double seconds)
{
    const double end = thread_seconds() + seconds, by = divisor;
    double x = 2;

    do {                                   /* mark: outer */
        for (int i = 0; i < ROUNDS; i++) { /* mark: inner */
            x = shrink(x, by);             /* mark: hot */
        }
    } while (thread_seconds() < end);
#pragma GCC unroll 32
    for (int i = 0; i < 32; i++) /* a cold stretch */
        sink = x + i;
}

DISTINCT static void descend(int levels, double seconds)
{
    if (levels)
        descend(levels - 1, seconds); /* mark: recursion */
    else
        kernel(seconds); /* mark: bottom */
    sink = levels;
}

DISTINCT static void *helper(void *unused)
{
    kernel(0.2); /* mark: helper */
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, helper, NULL) == 0);
    pthread_join(thread, NULL);
    descend(2, 0.6); /* mark: main */
    return 0;
}

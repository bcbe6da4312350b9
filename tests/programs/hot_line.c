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

/* At -O3 this is a vector loop, and a scalar one for arrays that overlap. */
DISTINCT static void scale(float *to, const float *from, int count)
{
    for (int i = 0; i < count; i++) /* mark: versions */
        to[i] = from[i] * 0.5f + 1;
}

DISTINCT static void use_both_versions(double seconds)
{
    static float a[ROUNDS + 1], b[ROUNDS];

    for (const double end = thread_seconds() + seconds; thread_seconds() < end;) {
        for (int i = 0; i < 10; i++)
            scale(b, a, ROUNDS);
        scale(a + 1, a, ROUNDS);
    }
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
    use_both_versions(0.3);
    return 0;
}

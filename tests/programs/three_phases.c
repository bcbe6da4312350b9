/* Computes, sleeps, and then sets memory. It prints how long each phase took by the wall clock. */
#include "truth.h"

static char buffer[1 << 20];

static void compute(void)
{
    for (double end = thread_seconds() + 0.3; thread_seconds() < end;)
        spin(1000000);
}

static void rest(void)
{
    usleep(400000);
}

static void fill(void)
{
    void *(*volatile set)(void *, int, size_t) = memset;

    for (double end = thread_seconds() + 0.3; thread_seconds() < end;)
        for (int i = 0; i < 50; i++)
            set(buffer, i, sizeof buffer);
}

static void run_phase(const char *name, void (*phase)(void))
{
    double start = seconds_on(CLOCK_MONOTONIC);

    phase();
    tell("%s=%f", name, seconds_on(CLOCK_MONOTONIC) - start);
}

int main(void)
{
    run_phase("compute", compute);
    run_phase("rest", rest);
    run_phase("fill", fill);
}

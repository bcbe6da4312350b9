/* A library for steps.c. `work` does two operations an iteration, and `prepare` 1,000 as it is loaded. */
#include "truth.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

static volatile double prepared = 1;

__attribute__((constructor)) DISTINCT static void prepare(void)
{
    for (int i = 0; i < 1000; i++)
        prepared += 0.5;
}

DISTINCT double work(long iterations)
{
    double sum = prepared;

    while (iterations-- > 0)
        sum = sum * 0.999 + 3;
    return sum;
}

#ifdef USES_GS
static long words[1 << 16];

__attribute__((constructor)) static void take_gs(void)
{
    words[1] = 42;
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, words) == 0);
}

/* A counter would have landed among the words, or past their end. */
__attribute__((destructor)) static void check_gs(void)
{
    long word;

    __asm__ volatile("mov %%gs:8, %0" : "=r"(word));
    CHECK(word == 42);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        CHECK(i == 1 || words[i] == 0);
}
#endif

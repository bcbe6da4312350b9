#include "replay/clock.h"

#include <math.h>

enum { CHAIN_CYCLES = 30, SERIES_LENGTH = 64, LEAD_ROUNDS = 50 };

uint64_t clock_ticks(void)
{
    uint32_t low, high;

    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

/* A 32-bit multiplication takes three cycles on every core since Core 2 and Zen. Unlike additions, a chain
 * of them is neither folded by the renamer nor slowed by the core's other thread. */
static void run_chain(long rounds)
{
    uint32_t value = 1;

    __asm__ volatile("1:\n.rept 10\nimul %0, %0\n.endr\ndec %1\njnz 1b" : "+r"(value), "+r"(rounds));
}

static void run_series(long rounds)
{
    __asm__ volatile(".p2align 6\n1:\n.rept 62\nnopl (%%rax)\n.endr\ndec %0\njnz 1b" : "+r"(rounds));
}

static double least_ticks(void (*run)(long), long rounds)
{
    double least = INFINITY;

    for (int attempt = 0; attempt < 2; attempt++) {
        const uint64_t before = clock_ticks();

        run(rounds);
        least = fmin(least, clock_ticks() - before);
    }
    return least;
}

static double ticks_a_round(void (*run)(long), long rounds)
{
    return (least_ticks(run, LEAD_ROUNDS + rounds) - least_ticks(run, LEAD_ROUNDS)) / rounds;
}

double clock_ticks_a_cycle(void)
{
    return ticks_a_round(run_chain, 400) / CHAIN_CYCLES;
}

double clock_ticks_an_instruction(void)
{
    return ticks_a_round(run_series, 200) / SERIES_LENGTH;
}

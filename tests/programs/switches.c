/* Switches whose cases fall through, and so lie closer together than a patch is long. Each kernel's result is
 * printed, and with it the FLOPs that it must have done. */
#include <stdio.h>

#define KERNEL __attribute__((noinline)) double
#define FOUR_CASES(n) \
    case n:           \
        sum += step;  \
    case n + 1:       \
        sum *= step;  \
    case n + 2:       \
        sum -= step;  \
    case n + 3:       \
        sum /= step;

enum { CALLS = 6000 };

KERNEL few(int first, double sum, double step)
{
    switch (first) {
        FOUR_CASES(0)
        FOUR_CASES(4)
    }
    return sum;
}

KERNEL many_in_a_loop(const int *firsts, int count, double sum, double step)
{
#pragma GCC unroll 1
    for (int i = 0; i < count; i++) {
        switch (firsts[i]) {
            FOUR_CASES(0)
            FOUR_CASES(4)
            FOUR_CASES(8)
            FOUR_CASES(12)
            FOUR_CASES(16)
            FOUR_CASES(20)
        }
    }
    return sum;
}

KERNEL duff(unsigned count, double sum, double step)
{
    unsigned rounds = (count + 7) / 8;

    switch (-count % 8) {
        do {
            FOUR_CASES(0)
            FOUR_CASES(4)
        } while (--rounds > 0);
    }
    return sum;
}

int main(void)
{
    static int firsts[CALLS];
    static volatile double step = 1.001;
    double sums[3] = {1, 1, 1};
    long flops[3] = {0};

    for (int i = 0; i < CALLS; i++) {
        firsts[i] = i * 7 % 26;
        sums[0] = few(i % 10, sums[0], step);
        flops[0] += i % 10 < 8 ? 8 - i % 10 : 0;
        flops[1] += firsts[i] < 24 ? 24 - firsts[i] : 0;
        sums[2] = duff(1 + i % 29, sums[2], step);
        flops[2] += 1 + i % 29;
    }
    sums[1] = many_in_a_loop(firsts, CALLS, sums[1], step);
    printf("sums=%a %a %a\n", sums[0], sums[1], sums[2]);
    printf("few=%ld\nmany_in_a_loop=%ld\nduff=%ld\n", flops[0], flops[1], flops[2]);
}

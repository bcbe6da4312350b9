/* Small loops of many shapes whose data fit in the first cache, for bench/bench_core_cycles.py. Do not tune
 * replay on them: they stand for the loops that it has never seen.
 *
 *   l1_kernels time          prints each kernel's cycles an iteration, by a plain timing
 *   l1_kernels run SECONDS   repeats each kernel for that much CPU time */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 768, ROUNDS = 300, CALLS = 8, CHAIN = 4000 };

#define ARRAY(type, name) type name[LENGTH + 16] __attribute__((aligned(64)))
ARRAY(double, a);
ARRAY(double, b);
ARRAY(double, c);
ARRAY(double, d);
ARRAY(float, f);
ARRAY(float, g);
ARRAY(float, h);
ARRAY(uint32_t, u);
ARRAY(uint32_t, v);
ARRAY(uint32_t, order);
ARRAY(uint64_t, w);
double kept;
uint64_t kept_bits;

/* The elements that an iteration handles with AVX2, and the option that brings that about. */
#define STEP_1 "no-tree-vectorize"
#define STEP_4 "tree-vectorize"
#define STEP_8 "tree-vectorize"

/* A kernel may carry the real s, t and the integer k from one iteration to the next. */
#define KERNELS(X)                                                                                    \
    X(triad, 4, a[i] = b[i] + 3 * c[i])                                                               \
    X(scalar_triad, 1, a[i] = b[i] + 3 * c[i])                                                        \
    X(three_points, 4, a[i] = 0.25 * (b[i] + b[i + 2]) + 0.5 * b[i + 1])                              \
    X(five_taps, 1, f[i] = g[i] + 2 * g[i + 1] + 3 * g[i + 2] + 5 * g[i + 3] + 7 * g[i + 4])          \
    X(hydro, 4, a[i] = 0.5 + b[i] * (0.3 * c[i + 10] + 0.7 * c[i + 11]))                              \
    X(state, 1, a[i] = b[i] + 0.3 * (c[i] + 0.3 * b[i + 3]) + 0.7 * (b[i + 6] + 0.2 * b[i + 5]))      \
    X(horner, 4, a[i] = ((((b[i] * 0.1 + 0.2) * b[i] + 0.3) * b[i] + 0.4) * b[i] + 0.5) * b[i] + 0.6) \
    X(rotation, 1, a[i] = 0.6 * b[i] - 0.8 * c[i]; d[i] = 0.8 * b[i] + 0.6 * c[i])                    \
    X(complex_product, 1, a[i] = b[i] * c[i] - b[i + 1] * c[i + 1];                                   \
      d[i] = b[i] * c[i + 1] + b[i + 1] * c[i])                                                       \
    X(distance, 1, s += (b[i] - c[i]) * (b[i] - c[i]))                                                \
    X(moments, 1, s += b[i]; t += b[i] * b[i])                                                        \
    X(compensated_sum, 1, double y = b[i] - t; double z = s + y; t = (z - s) - y; s = z)              \
    X(prefix_sum, 1, a[i] = s += b[i])                                                                \
    X(smoothing, 1, a[i] = s = 0.9 * s + 0.1 * b[i])                                                  \
    X(clenshaw, 1, double y = b[i] + 0.7 * s - t; t = s; s = y)                                       \
    X(continued_fraction, 1, s = b[i] + 1 / (s + 1))                                                  \
    X(largest, 1, s = s > b[i] ? s : b[i])                                                            \
    X(quotient, 4, a[i] = b[i] / c[i])                                                                \
    X(float_quotient, 1, f[i] = g[i] / h[i])                                                          \
    X(length, 4, a[i] = sqrt(b[i] * b[i] + c[i] * c[i]))                                              \
    X(inverse_root, 1, f[i] = 1 / sqrtf(g[i]))                                                        \
    X(lennard_jones, 1, double r = 1 / b[i]; double y = r * r * r; a[i] = y * (48 * y - 24) * r)      \
    X(clamp, 4, double y = b[i] < 1.2 ? 1.2 : b[i]; a[i] = y * c[i])                                  \
    X(widen, 8, a[i] = g[i] * b[i])                                                                   \
    X(truncate_to_integer, 1, u[i] = (int)(b[i] * 100))                                               \
    X(fraction, 1, a[i] = b[i] - floor(b[i]))                                                         \
    X(lookup, 1, a[i] = b[order[i]] * 2)                                                              \
    X(scatter, 1, a[order[i]] = b[i] + c[i])                                                          \
    X(interpolate, 1, f[i] = g[order[i]] + h[i] * (g[order[i] + 1] - g[order[i]]))                    \
    X(chase, 1, k = order[k])                                                                         \
    X(fnv_hash, 1, k = (k ^ v[i]) * 1099511628211)                                                    \
    X(xorshift, 1, k ^= k << 13; k ^= k >> 7; k ^= k << 17; w[i] = k)                                 \
    X(count_bits, 1, k += __builtin_popcount(v[i] & order[i]))                                        \
    X(mix_bits, 8, u[i] = (v[i] ^ v[i] >> 15) * 0x2c1b3c6d + order[i])                                \
    X(modulo, 1, u[i] = v[i] % (order[i] + 1))                                                        \
    X(swap_bytes, 1, u[i] = __builtin_bswap32(v[i]) + i)

#define DEFINE(name, step, ...)                                                                            \
    __attribute__((noipa, aligned(64), optimize(STEP_##step, "no-math-errno"))) void kernel_##name(long n) \
    {                                                                                                      \
        double s = 0, t = 0;                                                                               \
        uint64_t k = 1;                                                                                    \
        for (long i = 0; i < (n & -16); i++) {                                                             \
            __VA_ARGS__;                                                                                   \
        }                                                                                                  \
        kept = s + t, kept_bits = k;                                                                       \
    }
KERNELS(DEFINE)

#define LIST(name, step, ...) {#name, kernel_##name, step},
static const struct {
    const char *name;
    void (*run)(long n);
    int step;
} ALL[] = {KERNELS(LIST)};

enum { COUNT = sizeof ALL / sizeof *ALL };

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* Three cycles a step on every x86-64 CPU since 2008, bar the smallest. */
__attribute__((noipa)) static void multiply(long n)
{
    for (long x = 3; n > 0; n--)
        __asm__ volatile("imul %0, %0" : "+r"(x));
}

static double time_calls(void (*run)(long), long n, int calls)
{
    const double start = seconds_on(CLOCK_MONOTONIC);

    while (calls-- > 0)
        run(n);
    return seconds_on(CLOCK_MONOTONIC) - start;
}

/* Two lengths are subtracted, which takes out the clock, the call and the loop's exit. */
static double time_of(void (*run)(long), long n, int calls)
{
    time_calls(run, n, calls);

    const double whole = time_calls(run, n, calls);

    time_calls(run, n / 3, calls);
    return 1.5 * (whole - time_calls(run, n / 3, calls)) / calls;
}

static int compare(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

/* The kernels take turns, so that a busy spell spoils a few rounds of each. */
static void time_all(void)
{
    static double cycles[COUNT][ROUNDS];

    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < COUNT; i++)
            cycles[i][round] =
                time_of(ALL[i].run, LENGTH, 8 * CALLS) * 3 * CHAIN / time_of(multiply, CHAIN, CALLS);
    for (int i = 0; i < COUNT; i++) {
        qsort(cycles[i], ROUNDS, sizeof **cycles, compare);
        printf("%s %f\n", ALL[i].name, cycles[i][ROUNDS / 4] * ALL[i].step / LENGTH);
    }
}

static void run_all(double seconds)
{
    for (int i = 0; i < COUNT; i++)
        for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
             seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
            time_calls(ALL[i].run, LENGTH, 1000);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < LENGTH + 16; i++) {
        g[i] = b[i] = 1 + drand48(), h[i] = c[i] = 1 + drand48();
        v[i] = lrand48(), order[i] = (37 * i + 11) % LENGTH;
    }
    if (argc == 2 && !strcmp(argv[1], "time"))
        time_all();
    else if (argc == 3 && !strcmp(argv[1], "run"))
        run_all(atof(argv[2]));
    else
        return 2;
    return 0;
}

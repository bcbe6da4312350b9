/* `solve` calls `step`, which has all the work. -DINLINE=always_inline or noinline says how. */
static volatile double sink;

__attribute__((INLINE)) static inline double step(double x)
{
    for (int i = 0; i < 100; i++)
        x = 1 / (x + 2);
    return x;
}

__attribute__((noinline)) static void solve(void)
{
    double x = sink;

    for (long i = 0; i < 300000; i++)
        x = step(x);
    for (long i = 0; i < 8000000; i++)
        x = 3 / (x + 1);
    sink = x;
}

int main(void)
{
    solve();
    return 0;
}

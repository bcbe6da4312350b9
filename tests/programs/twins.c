/* Two identical functions, for a linker to fold. */
__attribute__((noinline)) double warm_up(double x, long count)
{
    for (long i = 0; i < count; i++)
        x = x * 0.999 + 0.5;
    return x;
}

__attribute__((noinline)) double solve(double x, long count)
{
    for (long i = 0; i < count; i++)
        x = x * 0.999 + 0.5;
    return x;
}

int main(int argc, char **argv)
{
    (void)argv;
    return warm_up(argc, argc) + solve(argc, argc * 60000000L) < 0;
}

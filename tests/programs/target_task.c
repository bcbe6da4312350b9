/* libomp runs a deferred target region on one of its hidden helper threads. */
volatile double sink;

__attribute__((noinline)) void burn(void)
{
    for (long i = 0; i < 40000000; i++)
        sink = sink * 0.999 + 0.5;
}

__attribute__((noinline)) void defer(void)
{
#pragma omp target nowait
    burn();
#pragma omp taskwait
    sink = 0;
}

int main(void)
{
    defer();
}

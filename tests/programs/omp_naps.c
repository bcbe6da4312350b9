/* Three threads of a team sleep for 0.3 s each, and take no CPU time. */
#include <unistd.h>

__attribute__((noipa)) static int nap_together(void)
{
    int failures = 0;

#pragma omp parallel num_threads(3) reduction(+ : failures)
    failures += usleep(300 * 1000) != 0;
    return failures;
}

int main(void)
{
    return nap_together() != 0;
}

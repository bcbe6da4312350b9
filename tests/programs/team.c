/* An OpenMP team of three, started after a thread that belongs to no team: so the threads' numbers are not
 * the order of their creation. Each prints its thread id. */
#include "truth.h"

#include <omp.h>

static void *outsider(void *unused)
{
    tell("outsider=%d", gettid());
    burn(0.1);
    return unused;
}

int main(void)
{
    pthread_t thread = start_thread(outsider, NULL);

#pragma omp parallel num_threads(3)
    {
        tell("tid.%d=%d", omp_get_thread_num(), gettid());
        burn(0.1);
    }
    join_thread(thread);
}

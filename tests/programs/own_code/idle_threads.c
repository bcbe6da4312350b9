/* idle_threads COUNT: each thread does 200 FLOPs, and stays. Then prints how much address space is in use. */
#include "truth.h"

#include <semaphore.h>

static sem_t done;

DISTINCT double work(long steps)
{
    double sum = 1;

    while (steps-- > 0)
        sum = sum * 0.999 + 2;
    return sum;
}

static void *work_and_stay(void *unused)
{
    CHECK(work(100) > 0 && sem_post(&done) == 0);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;
    long pages;

    CHECK(sem_init(&done, 0, 0) == 0 && pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, 65536) == 0);
    for (int left = atoi(argv[1]); left > 0; left--)
        CHECK(pthread_create(&thread, &small, work_and_stay, NULL) == 0 && sem_wait(&done) == 0);
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages) == 1);
    tell("kilobytes=%ld", pages * 4);
}

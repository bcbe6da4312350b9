/* scripted_job NAME USER_S KERNEL_S MEGABYTES WALL_S STATUS: a step of a build that costs what it is told to.
 *
 * It holds its memory throughout, and at the end prints when it ran and how the kernel split its CPU time. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return time.tv_sec + time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;

    const double start = now(CLOCK_MONOTONIC), user_s = atof(argv[2]), kernel_s = atof(argv[3]);
    const size_t size = (size_t)atoi(argv[4]) << 20;
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    const int zeros = open("/dev/zero", O_RDONLY);
    struct rusage usage;

    while (now(CLOCK_PROCESS_CPUTIME_ID) < kernel_s)
        if (read(zeros, memory, 1 << 20) < 0)
            return 2;
    while (now(CLOCK_PROCESS_CPUTIME_ID) < kernel_s + user_s)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    while (now(CLOCK_MONOTONIC) < start + atof(argv[5]))
        usleep(2000);
    getrusage(RUSAGE_SELF, &usage);
    printf("%1$s.start=%2$f\n%1$s.end=%3$f\n%1$s.user=%4$f\n%1$s.sys=%5$f\n", argv[1], start,
           now(CLOCK_MONOTONIC), seconds(usage.ru_utime), seconds(usage.ru_stime));
    return atoi(argv[6]);
}

/* A preload under which the monotonic clock moves on by CLOCK_STEP seconds each time that it is read. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static time_t now;
    const char *step = getenv("CLOCK_STEP");

    if (clock != CLOCK_MONOTONIC || !step)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){.tv_sec = now += atoi(step)};
    return 0;
}

/* Phases of known CPU time and FLOPs, steered through hotloop.h. The first argument names the scenario. */
#include "../../include/hotloop.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 100000 };

static volatile double sink;

static long microseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Computes for MS of CPU time, and returns its FLOPs. */
#define PHASE(name)                                                                               \
    __attribute__((noipa)) static long name(long ms)                                              \
    {                                                                                             \
        const long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + ms * 1000;                       \
        long flops = 0;                                                                           \
        for (double x = 1; microseconds(CLOCK_THREAD_CPUTIME_ID) < end; flops += STEPS, sink = x) \
            for (int i = 0; i < STEPS; i++)                                                       \
                x += 1.5;                                                                         \
        return flops;                                                                             \
    }

PHASE(hidden)
PHASE(shown)
PHASE(beside)

static long in_team(long (*phase)(long), long ms)
{
    long flops = 0;

#pragma omp parallel num_threads(2) reduction(+ : flops)
    flops += phase(ms);
    return flops;
}

static void pauses(void)
{
    long flops = 0, elapsed = 0;

    hotloop_pause();
    for (int i = 0; i < 2; i++) {
        in_team(hidden, 40);
        poll(NULL, 0, 150);
        hotloop_resume();
        elapsed -= microseconds(CLOCK_MONOTONIC);
        flops += in_team(shown, 80);
        elapsed += microseconds(CLOCK_MONOTONIC);
        hotloop_pause();
    }
    hidden(40);
    printf("flops=%ld\nelapsed_us=%ld\n", flops, elapsed);
    fflush(stdout);
}

static void sleep_until(long us)
{
    const long ms = (us - microseconds(CLOCK_MONOTONIC)) / 1000;

    if (ms > 0 && poll(NULL, 0, (int)ms) != 0)
        puts("interrupted=1");
}

/* For a window from 0.5 s to 1.5 s, at both ends of which it sleeps. */
static void timed(void)
{
    const long start = microseconds(CLOCK_MONOTONIC);

    hidden(30);
    sleep_until(start + 550000);
    shown(120);
    sleep_until(start + 1550000);
    hidden(60);
}

/* Another thread computes all the while. */
static void flicker(void)
{
    long flops = 0;

#pragma omp parallel num_threads(2)
    {
#pragma omp master
        for (int i = 0; i < 200; i++) {
            hotloop_pause();
            hidden(1);
            hotloop_resume();
            flops += shown(1);
        }
        beside(150);
    }
    printf("flops=%ld\n", flops);
}

static void regions(void)
{
    hotloop_region_begin("solve");
    for (int i = 0; i < 3; i++) {
        hotloop_region_begin("team");
        in_team(shown, 50);
        hotloop_region_end();
    }
#pragma omp parallel num_threads(2)
    {
        hotloop_region_begin("each");
        shown(80);
        hotloop_region_end();
    }
    hotloop_region_begin("nap");
    poll(NULL, 0, 100);
    hotloop_pause();
    poll(NULL, 0, 300);
    hotloop_resume();
    hotloop_region_end();
    hotloop_region_end();
}

static void misuse(void)
{
    hotloop_region_end();
    for (int i = 0; i < 40; i++)
        hotloop_region_begin("deep");
    for (int i = 0; i < 40; i++)
        hotloop_region_end();
    hotloop_region_begin(NULL);
}

static void family(char *program)
{
    hotloop_pause();
    if (fork() == 0) {
        hidden(100);
        execl(program, program, "plain", (char *)NULL);
    }
    wait(NULL);
}

int main(int count, char **arguments)
{
    const char *scenario = count > 1 ? arguments[1] : "";

    if (!strcmp(scenario, "pauses") || !strcmp(scenario, "killed"))
        pauses();
    if (!strcmp(scenario, "killed"))
        raise(SIGKILL);
    if (!strcmp(scenario, "flicker"))
        flicker();
    if (!strcmp(scenario, "stuck")) {
        alarm(2);
        pause();
    }
    if (!strcmp(scenario, "timed"))
        timed();
    if (!strcmp(scenario, "regions"))
        regions();
    if (!strcmp(scenario, "misuse"))
        misuse();
    if (!strcmp(scenario, "family"))
        family(arguments[0]);
    if (!strcmp(scenario, "plain"))
        printf("flops=%ld\n", shown(100));
    return 0;
}

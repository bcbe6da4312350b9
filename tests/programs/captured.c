/* captured CASE SECONDS: loops whose accesses are known, for replay to capture. */
#include "truth.h"

#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { STREAMED = 16 << 20, TABLE = 4 << 20, SMALL = 2048, INDICES = 1 << 18, THREADS = 2 };

static double seconds;

/* ---- Footprints ---- */

static uint32_t streamed[STREAMED / 4], table[TABLE / 4], small[SMALL / 4], indices[INDICES];
static volatile uint32_t result;

#define SUM(name, count, element)              \
    DISTINCT void name(void)                   \
    {                                          \
        uint32_t sum = 0;                      \
                                               \
        for (size_t i = 0; i < (count); i++) { \
            sum = sum * 3 + (element);         \
            __asm__ volatile("" : "+r"(sum));  \
        }                                      \
        result = sum;                          \
    }

SUM(sum_streamed, STREAMED / 4, streamed[i])
SUM(sum_indirect, INDICES, table[indices[i]])
SUM(sum_small, 1 << 20, small[i % (SMALL / 4)])

static void fill(uint32_t value)
{
    for (size_t i = 0; i < STREAMED / 4; i++)
        streamed[i] = table[i % (TABLE / 4)] = small[i % (SMALL / 4)] = value;
    for (size_t i = 0; i < INDICES; i++)
        indices[i] = (uint32_t)random() % (TABLE / 4);
}

/* ---- Sharing ---- */

static _Alignas(64) long counters[64];

DISTINCT void count(volatile long *counter)
{
    for (int i = 0; i < 1000000; i++)
        *counter += i;
}

static void *keep_counting(void *counter)
{
    for (Pace pace = pace_for(seconds); pace_continues(&pace);)
        count(counter);
    return NULL;
}

static void count_in_threads(int distance)
{
    pthread_t other = start_thread(keep_counting, &counters[distance]);

    keep_counting(&counters[0]);
    join_thread(other);
}

/* ---- Data that must stay in the program ---- */

static uint64_t secrets[4096];

/* The secret is in memory, in a general register and in a vector register. */
DISTINCT void stir(uint64_t secret, double as_number)
{
    for (int i = 0; i < 1 << 20; i++) {
        secrets[i % 4096] = secret;
        __asm__ volatile("" : "+r"(secret), "+x"(as_number) : : "memory");
    }
}

static void keep_secret(void)
{
    uint64_t secret;
    double as_number;

    CHECK(read(STDIN_FILENO, &secret, sizeof secret) == sizeof secret);
    memcpy(&as_number, &secret, sizeof secret);
    tell("address=%lu", (unsigned long)secrets);
    for (Pace pace = pace_for(seconds); pace_continues(&pace);)
        stir(secret, as_number);
}

/* ---- A program that would notice ---- */

static volatile sig_atomic_t alarms;
static double state[512];

static void on_alarm(int number)
{
    alarms += number == SIGALRM;
}

DISTINCT void relax(long round)
{
    for (int i = 0; i < 512; i++)
        state[i] = state[i] * 0.999 + (double)(round ^ i);
}

/* A replay that wrote to the program, or repeated a system call, would change the output. */
static int compute(void)
{
    const int first_free = dup(STDIN_FILENO);

    close(first_free);
    signal(SIGALRM, on_alarm);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
    for (long round = 0; round < (long)(seconds * 2e6); round++) {
        errno = EDOM;
        relax(round);
        CHECK(errno == EDOM);
        if (round % 2000 == 0)
            tell("%ld %a", round, state[round % 512]);
    }
    CHECK(alarms > 0 && dup(STDIN_FILENO) == first_free);
    return 7;
}

static int maps_board(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int found = 0;

    while (fgets(line, sizeof line, maps))
        found |= strstr(line, "memfd:hotloop-replay") != NULL;
    fclose(maps);
    return found;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    seconds = atof(argv[2]);
    if (!strcmp(argv[1], "footprints")) {
        fill((uint32_t)argc);
        repeat(sum_streamed, seconds);
        repeat(sum_indirect, seconds);
        repeat(sum_small, seconds);
    } else if (!strcmp(argv[1], "small") || !strcmp(argv[1], "unreadable")) {
        CHECK(prctl(PR_SET_DUMPABLE, !strcmp(argv[1], "small")) == 0);
        fill((uint32_t)argc);
        repeat(sum_small, seconds);
    } else if (!strcmp(argv[1], "fork")) {
        fill((uint32_t)argc);
        repeat(sum_small, seconds / 4);
        tell("parent_board=%d", maps_board());
        if (fork() > 0)
            return wait(NULL) < 0;
        tell("child_board=%d", maps_board());
        tell("pid=%d", getpid());
        repeat(sum_indirect, seconds);
    } else if (!strcmp(argv[1], "secret")) {
        keep_secret();
    } else if (!strcmp(argv[1], "compute")) {
        return compute();
    } else {
        count_in_threads(atoi(argv[1]));
    }
    return 0;
}

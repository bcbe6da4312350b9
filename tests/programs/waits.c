/* Waits in the way that its argument names, and prints how long. No call of it may be interrupted. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

enum { ROUNDS = 10, CROWD = 4, IDLERS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* The kernel's own figure for this thread's wait for a core. */
static double queued(void)
{
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    double ns;

    if (!file || fscanf(file, "%*f %lf", &ns) != 1)
        abort();
    fclose(file);
    return ns / 1e9;
}

/* Goes on only while the thread is blocked. */
static double blocked_clock(void)
{
    return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID) - queued();
}

static APART void compute(double seconds)
{
    for (double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static APART void nap(int milliseconds)
{
    if (usleep(milliseconds * 1000) != 0)
        exit(errno);
}

static APART void receive(int from)
{
    char byte;

    if (read(from, &byte, 1) != 1)
        exit(errno);
}

static APART void enter(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        abort();
}

static APART void slow_pipe(void)
{
    int ask[2], answer[2];

    if (pipe(ask) || pipe(answer))
        abort();

    const int is_server = fork() == 0;

    for (int i = 0; i < ROUNDS; i++) {
        if (is_server) {
            receive(ask[0]);
            nap(50);
        } else {
            compute(0.05);
        }
        if (write(is_server ? answer[1] : ask[1], "", 1) != 1)
            abort();
        if (!is_server)
            receive(answer[0]);
    }
    if (is_server)
        _exit(0);
}

static void *hold(void *started)
{
    enter();
    pthread_barrier_wait(started);
    nap(400);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static APART void held_lock(void)
{
    static pthread_barrier_t started;
    pthread_t holder;

    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&holder, NULL, hold, &started);
    pthread_barrier_wait(&started);
    enter();
    pthread_join(holder, NULL);
}

static void *jostle(void *unused)
{
    compute(0.1);
    printf("queued.%d=%f\n", gettid(), queued());
    nap(200);
    return unused;
}

static void *idle(void *unused)
{
    nap(2000);
    return unused;
}

static void run_threads(int count, void *(*work)(void *))
{
    pthread_t threads[IDLERS];

    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    const double start = blocked_clock();

    if (!strcmp(way, "pipe"))
        slow_pipe();
    else if (!strcmp(way, "lock"))
        held_lock();
    else if (!strcmp(way, "crowd"))
        run_threads(CROWD, jostle);
    else if (!strcmp(way, "idlers"))
        run_threads(IDLERS, idle);
    else if (!strcmp(way, "private") && prctl(PR_SET_DUMPABLE, 0) == 0)
        return usleep(400000);
    else
        nap(atoi(way));
    printf("pid=%d\nblocked=%f\n", getpid(), blocked_clock() - start);
    return 0;
}

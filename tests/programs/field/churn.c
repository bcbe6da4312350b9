/* churn ROUNDS: everything that the agent follows, at once. While some threads load a library, start threads,
 * install handlers and signal each other, another forks children that start threads and then exit or exec. */
#include "truth.h"

#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { STEPS = 2000 };

static volatile double sink = 1;
static volatile int is_over;
static long *additions; /* shared with the children */

DISTINCT void *in_churn(void *unused)
{
    double sum = sink, step = sink;

    for (int i = 0; i < STEPS; i++) {
        sum += step;
        __asm__ volatile("" : "+x"(sum));
    }
    __atomic_fetch_add(additions, STEPS, __ATOMIC_RELAXED);
    return unused;
}

static void on_signal(int number)
{
    in_churn(NULL);
}

static void *load(void *unused)
{
    while (!is_over) {
        void *library = dlopen("libm.so.6", RTLD_NOW);

        CHECK(library && dlclose(library) == 0);
        usleep(200);
    }
    return unused;
}

static void *start_threads(void *unused)
{
    while (!is_over) {
        join_thread(start_thread(in_churn, NULL));
        usleep(200);
    }
    return unused;
}

static void *send_signals(void *targets)
{
    for (int i = 0; !is_over; i++) {
        CHECK(signal(SIGUSR1, on_signal) != SIG_ERR);
        pthread_kill(((pthread_t *)targets)[i % 3], SIGUSR1);
        usleep(200);
    }
    return NULL;
}

static pid_t start_child(int round)
{
    char *command[] = {"/bin/true", NULL};
    pid_t child;

    if (round % 3 == 0) {
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    } else if ((child = fork()) == 0) {
        join_thread(start_thread(in_churn, NULL));
        if (round % 3 == 1)
            CHECK(execv(command[0], command) == 0);
        _exit(0);
    }
    return child;
}

int main(int argc, char **argv)
{
    additions = mmap(NULL, sizeof *additions, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(argc == 2 && additions != MAP_FAILED);

    pthread_t targets[] = {pthread_self(), start_thread(load, NULL), start_thread(start_threads, NULL)};
    pthread_t sender = start_thread(send_signals, targets);

    for (int round = 0, status; round < atoi(argv[1]); round++) {
        pid_t child = start_child(round);

        CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = 1;
    join_thread(sender);
    join_thread(targets[1]);
    join_thread(targets[2]);
    tell("additions=%ld", *additions);
}

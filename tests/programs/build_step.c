/* build_step WHAT: a step of a build that is hard to follow.
 *
 *     hold MB SECONDS        keeps so much memory for so long
 *     parent MB COMMAND...   starts a command while it holds so much
 *     threads                burns 0.1 s in each of two threads; then a third executes `build_step burn`
 *     burn                   burns 0.1 s
 *     whoami                 prints its effective user, its arguments and $WORD */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double thread_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *burn(void *unused)
{
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;)
        continue;
    return unused;
}

static void *execute(void *program)
{
    execl(program, program, "burn", NULL);
    abort();
}

static void hold(const char *megabytes)
{
    if (mmap(NULL, (size_t)atoi(megabytes) << 20, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        abort();
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (strcmp(argv[1], "hold") == 0) {
        hold(argv[2]);
        usleep(1e6 * atof(argv[3]));
    } else if (strcmp(argv[1], "parent") == 0) {
        hold(argv[2]);
        if (fork() == 0)
            return execvp(argv[3], argv + 3);
        wait(NULL);
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_create(&thread, NULL, burn, NULL);
        burn(NULL);
        pthread_join(thread, NULL);
        pthread_create(&thread, NULL, execute, argv[0]);
        pause();
    } else if (strcmp(argv[1], "burn") == 0) {
        burn(NULL);
    } else {
        printf("%d %s %s\n", geteuid(), argv[argc - 1], getenv("WORD"));
    }
    return 0;
}

/* short_lives threads|processes COUNT: starts that many, one after the other. Each does a little arithmetic.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *live(void *argument)
{
    static volatile double value = 1;

    value = value * 0.5 + 1;
    return argument;
}

static int run_thread(void)
{
    pthread_t thread;

    return pthread_create(&thread, NULL, live, NULL) || pthread_join(thread, NULL);
}

static int run_process(void)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(live(NULL) != NULL);
    return child < 0 || waitpid(child, &status, 0) != child || status;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long left = atol(argv[2]); left > 0; left--)
        if (strcmp(argv[1], "threads") == 0 ? run_thread() : run_process())
            return 1;
    return 0;
}

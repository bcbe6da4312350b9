/* outside PART [ARGUMENT]...: work of known length, to be sampled from outside.
 *
 *     family    in the main thread, another thread and a child
 *     kernel    in user mode, and then in the kernel
 *     stacks    in a signal handler, and below a frame too large to be copied
 *     crowd     in 300 short threads
 *     prompted  in a thread that exists before a line arrives and one that does not, until the input ends
 *     spawn     starts the ARGUMENTs */
#include "truth.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

WORK(in_main)
WORK(in_thread)
WORK(in_old_thread)
WORK(in_child)
WORK(in_handler)
WORK(below_large_frame)

static void *run_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    in_thread(0.2);
    return unused;
}

static void await_child(void)
{
    int status;

    CHECK(wait(&status) > 0 && status == 0);
}

static void family(void)
{
    if (fork() == 0) {
        in_child(0.1);
        _exit(0);
    }

    pthread_t thread = start_thread(run_thread, NULL);

    in_main(0.3);
    join_thread(thread);
    await_child();
}

DISTINCT static void read_zeros(void)
{
    static char buffer[1 << 22];
    const int file = open("/dev/zero", O_RDONLY);
    const double start = thread_seconds();

    while (thread_seconds() < start + 0.2)
        CHECK(read(file, buffer, sizeof buffer) > 0);
    tell("kernel=%f", thread_seconds() - start);
}

static void handle(int signal)
{
    in_handler(signal == SIGUSR1 ? 0.1 : 0);
}

DISTINCT static void large_frame(void)
{
    volatile char array[1 << 17];

    array[0] = 0;
    below_large_frame(0.1);
    array[1] = array[0];
}

static void *run_briefly(void *unused)
{
    burn(0.001);
    return unused;
}

static void *run_when_prompted(void *unused)
{
    tell("ready");
    CHECK(getchar() == '\n');
    in_old_thread(0.2);
    return unused;
}

static void prompted(void)
{
    in_main(0.1);
    join_thread(start_thread(run_when_prompted, NULL));
    join_thread(start_thread(run_thread, NULL));
    tell("done");
    CHECK(getchar() == EOF);
}

int main(int argc, char **argv)
{
    struct rlimit files;

    CHECK(argc > 1 && getrlimit(RLIMIT_NOFILE, &files) == 0);
    if (strcmp(argv[1], "family") == 0) {
        family();
    } else if (strcmp(argv[1], "kernel") == 0) {
        in_main(0.2);
        read_zeros();
    } else if (strcmp(argv[1], "stacks") == 0) {
        signal(SIGUSR1, handle);
        raise(SIGUSR1);
        large_frame();
    } else if (strcmp(argv[1], "crowd") == 0) {
        for (int i = 0; i < 300; i++)
            join_thread(start_thread(run_briefly, NULL));
    } else if (strcmp(argv[1], "prompted") == 0) {
        prompted();
    } else {
        if (fork() == 0)
            CHECK(execv(argv[2], argv + 2) == 0);
        await_child();
    }
    tell("cpu=%f\nfiles=%ld", seconds_on(CLOCK_PROCESS_CPUTIME_ID), (long)files.rlim_cur);
}

/* Prints what the program is told of its own signal actions. The output is the same in every run. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int calls;

static void first(int number)
{
    calls += 1;
}

static void second(int number)
{
    calls += 10;
}

static const char *name_of(sighandler_t handler)
{
    return handler == first     ? "first"
           : handler == second  ? "second"
           : handler == SIG_DFL ? "default"
           : handler == SIG_IGN ? "ignore"
                                : "a stranger";
}

static void show(void)
{
    struct sigaction action;
    Dl_info restorer = {.dli_fname = "none"};
    void *raw[4];

    sigaction(SIGUSR1, NULL, &action);
    syscall(SYS_rt_sigaction, SIGUSR1, NULL, raw, 8);
    dladdr(action.sa_restorer, &restorer);
    printf("%s, %s: flags %x, blocks SIGTERM %d, restorer in %s, %d calls\n", name_of(action.sa_handler),
           name_of(raw[0]), action.sa_flags, sigismember(&action.sa_mask, SIGTERM),
           basename(restorer.dli_fname), calls);
}

static void show_error(long result)
{
    printf("%ld: %s\n", result, strerror(errno));
}

int main(void)
{
    struct sigaction action = {.sa_handler = first, .sa_flags = SA_RESETHAND | SA_ONSTACK};

    show();
    signal(SIGUSR1, first);
    show();
    puts(name_of(signal(SIGUSR1, second)));
    show();

    sigaddset(&action.sa_mask, SIGTERM);
    sigaction(SIGUSR1, &action, &action);
    raise(SIGUSR1);
    show();
    sigaction(SIGUSR1, &action, NULL);
    if (vfork() == 0) {
        signal(SIGUSR1, first);
        _exit(0);
    }
    raise(SIGUSR1);
    show();

    show_error(sigaction(SIGKILL, &action, NULL));
    show_error(syscall(SYS_rt_sigaction, SIGUSR1, 8, NULL, 8));
    show_error(syscall(SYS_rt_sigaction, 1000, NULL, NULL, 8));
    return 0;
}

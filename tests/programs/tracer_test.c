/* tracer_test WHAT: a test that passes only if nobody else traces it. It exits with 0 if so.
 *
 *     status      its TracerPid is 0, as test frameworks ask before they break into a debugger
 *     epoll       the end of a child does not interrupt epoll_wait
 *     sigwait     nor sigtimedwait
 *     traceme     its child can ask to be traced
 *     attach      it can attach to a fork of itself
 *     shell       and to a shell that it has started
 *     parent      its child can attach to it */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60 };

static bool has_no_tracer(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];

    while (fgets(line, sizeof line, status))
        if (strcmp(line, "TracerPid:\t0\n") == 0)
            return true;
    return false;
}

static void start_brief_child(void)
{
    if (fork() == 0)
        _exit(usleep(PATIENCE_MS * 1000 / 3));
}

static bool epoll_times_out(void)
{
    int epoll = epoll_create(1);
    struct epoll_event event;

    start_brief_child();
    return epoll_wait(epoll, &event, 1, PATIENCE_MS) == 0;
}

static bool sigwait_times_out(void)
{
    sigset_t none;

    sigemptyset(&none);
    start_brief_child();
    return sigtimedwait(&none, NULL, &(struct timespec){0, PATIENCE_MS * 1000000}) < 0 && errno == EAGAIN;
}

static bool child_can(enum __ptrace_request request)
{
    int status;

    if (fork() == 0)
        _exit(ptrace(request, getppid(), 0L, 0L) != 0);
    return wait(&status) > 0 && status == 0;
}

static bool can_attach(bool is_shell)
{
    char byte;
    int ready[2];
    pid_t child = pipe(ready) == 0 ? fork() : -1;

    if (child == 0) {
        dup2(ready[1], STDOUT_FILENO);
        if (is_shell)
            execlp("sh", "sh", "-c", "echo; while :; do :; done", NULL);
        _exit(write(STDOUT_FILENO, "", 1) && pause());
    }

    bool attached = child > 0 && read(ready[0], &byte, 1) == 1 && ptrace(PTRACE_ATTACH, child, 0L, 0L) == 0;

    return child > 0 && kill(child, SIGKILL) == 0 && attached;
}

int main(int argc, char **argv)
{
    const char *what = argv[argc - 1];

    if (strcmp(what, "status") == 0)
        return !has_no_tracer();
    if (strcmp(what, "epoll") == 0)
        return !epoll_times_out();
    if (strcmp(what, "sigwait") == 0)
        return !sigwait_times_out();
    if (strcmp(what, "traceme") == 0)
        return !child_can(PTRACE_TRACEME);
    if (strcmp(what, "parent") == 0) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        return !child_can(PTRACE_SEIZE);
    }
    return !can_attach(strcmp(what, "shell") == 0);
}

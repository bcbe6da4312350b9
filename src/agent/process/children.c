/* Notes in the trace that a child crashed, from libc's functions that wait for one.
 *
 * A process that crashes cannot say so, and its trace looks like that of a worker that its pool dismissed, or
 * of a Go program, which exits by a system call of its own. Its parent learns which it was, as it waits. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "agent/store.h"
#include "agent/system.h"

static bool has_killed; /* otherwise a SIGKILL came from outside, as for want of memory */

static void note_death(int signal)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL, SIGABRT,
                                  SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ};
    bool is_crash = signal == SIGKILL && !has_killed;

    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        is_crash |= signal == crashes[i];
    if (is_crash && store_is_ours())
        store_header()->saw_child_crash = true;
}

static int note_status(int status)
{
    if (status != -1 && WIFSIGNALED(status))
        note_death(WTERMSIG(status));
    return status;
}

static pid_t reap(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status = 0;

    status = status ? status : &own_status;
    /* In an old glibc, only waitpid is a cancellation point. */
    pid = usage ? ORIGINAL(wait4)(pid, status, options, usage) : ORIGINAL(waitpid)(pid, status, options);
    if (pid > 0)
        note_status(*status);
    return pid;
}

INTERPOSED pid_t wait(int *status)
{
    return reap(-1, status, 0, NULL);
}

INTERPOSED pid_t waitpid(pid_t pid, int *status, int options)
{
    return reap(pid, status, options, NULL);
}

INTERPOSED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return reap(-1, status, options, usage);
}

INTERPOSED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    return reap(pid, status, options, usage);
}

INTERPOSED int waitid(idtype_t type, id_t id, siginfo_t *child, int options)
{
    const int result = ORIGINAL(waitid)(type, id, child, options);

    if (result == 0 && child && child->si_pid &&
        (child->si_code == CLD_KILLED || child->si_code == CLD_DUMPED))
        note_death(child->si_status);
    return result;
}

INTERPOSED int system(const char *command)
{
    return note_status(ORIGINAL(system)(command));
}

INTERPOSED int pclose(FILE *stream)
{
    return note_status(ORIGINAL(pclose)(stream));
}

INTERPOSED int kill(pid_t pid, int signal)
{
    has_killed |= signal == SIGKILL;
    return ORIGINAL(kill)(pid, signal);
}

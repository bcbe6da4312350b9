#include "record/witness.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/procfs.h"

#define NAME "witness"

enum {
    PATIENCE_NS = 50000000, /* batch systems signal a job's processes one by one */
    ANSWER_MS = 500,
    MOST_INHERITED_DESCRIPTORS = 4096,
};

/* Or `pkill hotloop` and `pkill -f hotloop` would look like signals to the group. */
static void take_own_name(const ProcStat *stat)
{
    char *arguments = (char *)stat->arguments_start;
    const size_t size = stat->arguments_end - stat->arguments_start;

    prctl(PR_SET_NAME, NAME);
    if (arguments && size >= sizeof NAME)
        strncpy(arguments, NAME, size);
}

static void keep_only(int socket)
{
    dup2(socket, STDIN_FILENO);
    if (syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0))
        for (int descriptor = STDIN_FILENO + 1; descriptor < MOST_INHERITED_DESCRIPTORS; descriptor++)
            close(descriptor);
}

static bool receives(const siginfo_t *wanted)
{
    /* sigqueue cannot address a group. */
    const struct timespec patience = {.tv_nsec = wanted->si_code == SI_QUEUE ? 0 : PATIENCE_NS};
    siginfo_t got;
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, wanted->si_signo);
    for (;;) {
        if (sigtimedwait(&only, &got, &patience) < 0) {
            if (errno != EINTR)
                return false;
        } else if (got.si_pid == wanted->si_pid) {
            return true;
        }
    }
}

static _Noreturn void serve(void)
{
    for (siginfo_t wanted; recv(STDIN_FILENO, &wanted, sizeof wanted, 0) == sizeof wanted;)
        send(STDIN_FILENO, &(bool){receives(&wanted)}, sizeof(bool), MSG_NOSIGNAL);
    _exit(0);
}

Witness witness_start(void)
{
    ProcStat stat = {0};
    sigset_t all, mask;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return (Witness){0};
    procfs_stat(getpid(), &stat);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);

    const pid_t pid = fork();

    if (pid == 0) {
        take_own_name(&stat);
        keep_only(ends[1]);
        serve();
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    return (Witness){MAX(pid, 0), ends[0]};
}

bool witness_saw(const Witness *witness, const siginfo_t *signal)
{
    bool saw = false;

    if (!witness->pid || send(witness->socket, signal, sizeof *signal, MSG_NOSIGNAL) < 0)
        return false;
    while (poll(&(struct pollfd){witness->socket, POLLIN}, 1, ANSWER_MS) <= 0) {
        siginfo_t stop = {0};

        /* The group may have been stopped, and we alone continued. */
        if (waitid(P_PID, witness->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
            kill(witness->pid, SIGCONT);
    }
    return recv(witness->socket, &saw, sizeof saw, 0) == sizeof saw && saw;
}

void witness_stop(Witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->socket);
    witness->pid = 0;
}

/* hotloop's side of the plan server: its socket, its start and its end. */
#include "record/plans/server.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

struct PlanServer {
    struct sockaddr_un address; /* its path is empty until its folder is made */
    pid_t pid;
    int control;
};

static void remove_socket(PlanServer *server)
{
    char *path = server->address.sun_path;
    g_autofree char *folder = g_path_get_dirname(path);

    if (*path) {
        unlink(path);
        rmdir(folder);
    }
    *path = '\0';
}

static bool bind_in(PlanServer *server, int listener, const char *parent)
{
    struct sockaddr_un *address = &server->address;
    g_autofree char *folder = g_build_filename(parent, "hotloop-XXXXXX", NULL);

    if (!g_path_is_absolute(folder) || strlen(folder) + sizeof "/plans" > sizeof address->sun_path ||
        !g_mkdtemp(folder))
        return false;
    g_snprintf(address->sun_path, sizeof address->sun_path, "%s/plans", folder);
    if (bind(listener, (struct sockaddr *)address, sizeof *address) == 0 && listen(listener, SOMAXCONN) == 0)
        return true;
    remove_socket(server);
    return false;
}

/* A batch system's $TMPDIR may be too long for a socket's address. */
static bool bind_anywhere(PlanServer *server, int listener, GError **error)
{
    return bind_in(server, listener, g_get_tmp_dir()) || bind_in(server, listener, "/tmp") ||
           bind_in(server, listener, "/dev/shm") ||
           fail_errno(error, "cannot make the planner's socket in $TMPDIR, /tmp or /dev/shm");
}

/* A library's last words must not land in the program's output. Where hotloop was started without one of
 * these descriptors, the number may be one of our own. */
static void silence(void)
{
    const int nowhere = open("/dev/null", O_WRONLY);

    for (int output = STDOUT_FILENO; output <= STDERR_FILENO; output++)
        if (fcntl(output, F_GETFD) == 0)
            dup2(nowhere, output);
}

static bool spawn(PlanServer *server, int listener, const char *raw, const PlanAudience *audience,
                  GError **error)
{
    sigset_t all, inherited;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail_errno(error, "cannot start the planner");
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited);
    server->control = ends[0];
    server->pid = fork();
    if (server->pid == 0) {
        close(ends[0]);
        setpgid(0, 0);
        signal(SIGCHLD, SIG_DFL);
        silence();
        service_run(listener, ends[1], raw, audience);
        remove_socket(server);
        _exit(0);
    }

    const bool started = server->pid > 0 || fail_errno(error, "cannot start the planner");

    sigprocmask(SIG_SETMASK, &inherited, NULL);
    close(ends[1]);
    return started;
}

PlanServer *plan_server_start(const char *raw, const PlanAudience *audience, GError **error)
{
    g_autoptr(PlanServer) server = g_new(PlanServer, 1);
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    *server = (PlanServer){.address.sun_family = AF_UNIX, .control = -1};
    if (listener < 0) {
        fail_errno(error, "cannot make the planner's socket");
        return NULL;
    }

    const bool started =
        bind_anywhere(server, listener, error) && spawn(server, listener, raw, audience, error);

    close(listener);
    return started ? g_steal_pointer(&server) : NULL;
}

const char *plan_server_socket(const PlanServer *server)
{
    return server->address.sun_path;
}

PlanEffort plan_server_finish(PlanServer *server)
{
    const struct timeval patience = {.tv_sec = 5};
    PlanEffort effort = {0};

    setsockopt(server->control, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    shutdown(server->control, SHUT_WR);
    recv(server->control, &effort, sizeof effort, 0);
    return effort;
}

void plan_server_free(PlanServer *server)
{
    if (!server)
        return;

    /* Where SIGCHLD is ignored, a server that has ended is gone already, and its number is free. */
    if (server->pid > 0 && waitpid(server->pid, NULL, WNOHANG) == 0) {
        kill(server->pid, SIGKILL);
        waitpid(server->pid, NULL, 0);
    }
    if (server->control >= 0)
        close(server->control);
    remove_socket(server);
    g_free(server);
}

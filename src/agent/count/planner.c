/* One connection for each request, so that the planner can work on all of them at once. */
#include "agent/count/planner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/system.h"
#include "agent/text.h"

enum { PATIENCE_SECONDS = 10 };

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Enclosure;

static bool has_failed, has_connected;

bool planner_has_failed(void)
{
    return has_failed;
}

bool planner_found_nobody(void)
{
    return has_failed && !has_connected;
}

bool planner_is_crowded(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ETOOMANYREFS;
}

/* With its socket gone, the run's other processes need not each wait as long as this one did. */
static void give_up_on_silent(const char *socket_path)
{
    has_failed = true;
    KERNEL(unlinkat, AT_FDCWD, socket_path, 0);
}

/* A plan is code, and a launcher may have carried the socket's path to a node where it is someone else's. */
static bool is_trusted(long connection)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;

    KERNEL(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid == 0 || peer.uid == KERNEL(geteuid);
}

static long connect_to(const char *socket_path)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    long connection = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), result;

    if (connection < 0) {
        has_failed = !planner_is_crowded((int)connection);
        return connection;
    }
    text_format(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    KERNEL(setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

    /* This waits only if the planner's queue is full. Each signal would start the timeout anew. */
    KernelSignalSet mask = system_block_signals();

    do
        result = KERNEL(connect, connection, &address, sizeof address);
    while (result == -EINTR);
    system_restore_signals(mask);

    if (result == 0 && is_trusted(connection)) {
        has_connected = true;
        return connection;
    }
    if (result == -EAGAIN)
        give_up_on_silent(socket_path);
    has_failed = true;
    KERNEL(close, connection);
    return -ECONNREFUSED;
}

static long send_request(long connection, int file, const char *path)
{
    uint32_t version = PLAN_VERSION;
    struct iovec parts[] = {{&version, offsetof(PlanRequest, path)}, {(char *)path, strlen(path) + 1}};
    Enclosure enclosure = {
        .header = {.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = &enclosure,
                             .msg_controllen = sizeof enclosure};

    memcpy(CMSG_DATA(&enclosure.header), &file, sizeof file);
    return KERNEL(sendmsg, connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int planner_send(const char *socket_path, const char *path)
{
    if (has_failed)
        return -ECONNREFUSED;

    long file = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (file < 0)
        return (int)file;

    long connection = connect_to(socket_path);
    long sent = connection < 0 ? connection : send_request(connection, (int)file, path);

    KERNEL(close, file);
    if (sent < 0 && connection >= 0)
        KERNEL(close, connection);
    return (int)(sent < 0 ? sent : connection);
}

/* A second at a time: a job that was suspended has not been kept waiting. ppoll leaves in its argument the
 * time that a signal did not let it use. */
static bool await_message(int connection)
{
    struct pollfd wanted = {.fd = connection, .events = POLLIN};

    for (int second = 0; second < PATIENCE_SECONDS; second++) {
        struct timespec left = {.tv_sec = 1};
        long ready;

        do
            ready = KERNEL(ppoll, &wanted, 1, &left, NULL, 0);
        while (ready == -EINTR);
        if (ready > 0)
            return true;
    }
    return false;
}

/* *PLAN is the descriptor that came with the message, or -1. */
static bool read_answer(int connection, PlanAnswer *answer, int *plan)
{
    struct iovec part = {answer, sizeof *answer};
    Enclosure enclosure = {0};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &enclosure,
                             .msg_controllen = CMSG_LEN(sizeof *plan)};

    *answer = (PlanAnswer){0};

    long size = KERNEL(recvmsg, connection, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);

    *plan = -1;
    if (enclosure.header.cmsg_type == SCM_RIGHTS && enclosure.header.cmsg_len == CMSG_LEN(sizeof *plan))
        memcpy(plan, CMSG_DATA(&enclosure.header), sizeof *plan);
    answer->reason[sizeof answer->reason - 1] = '\0';

    bool is_valid = size >= (long)sizeof answer->verdict && answer->verdict <= PLAN_PENDING;

    if (*plan >= 0 && !(is_valid && answer->verdict == PLAN_GRANTED)) {
        KERNEL(close, *plan);
        *plan = -1;
    }
    return is_valid;
}

int planner_receive(const char *socket_path, int connection, PlanAnswer *answer)
{
    int plan = -1;

    for (answer->verdict = PLAN_PENDING; !has_failed && answer->verdict == PLAN_PENDING;) {
        if (!await_message(connection))
            give_up_on_silent(socket_path);
        else if (!read_answer(connection, answer, &plan))
            has_failed = true;
    }
    KERNEL(close, connection);
    if (has_failed)
        *answer = (PlanAnswer){PLAN_REFUSED, PLANNER_FAILURE};
    else if (answer->verdict == PLAN_GRANTED && plan < 0)
        *answer = (PlanAnswer){PLAN_REFUSED, PLANNER_CROWDED};
    return plan;
}

/* A stand-in for ssh between the hosts of the test cluster, through sockets in the folder that holds it.
 *
 *     ssh --serve HOST                 on that host
 *     ssh [-FLAG]... HOST COMMAND...
 *
 * As with the real one, a server runs the command, with the client's standard streams. A mere `env -i` would
 * not do: the agent follows every exec. */
#include "truth.h"

#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

static const int streams[] = {0, 1, 2};
static char command[65536];
static union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof streams)];
} enclosure = {{.cmsg_len = CMSG_LEN(sizeof streams), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
static struct iovec text = {command, sizeof command};
static struct msghdr request = {
    .msg_iov = &text, .msg_iovlen = 1, .msg_control = &enclosure, .msg_controllen = sizeof enclosure};

static struct sockaddr_un address_of(const char *host)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *self = realpath("/proc/self/exe", NULL);

    CHECK(self);
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s.ssh", dirname(self), host);
    free(self);
    return address;
}

static void answer(int client)
{
    int received[3];

    CHECK(recvmsg(client, &request, MSG_CMSG_CLOEXEC) > 0);
    memcpy(received, CMSG_DATA(&enclosure.header), sizeof received);
    for (int stream = 0; stream < 3; stream++)
        CHECK(dup2(received[stream], stream) == stream);
    signal(SIGCHLD, SIG_DFL);

    const int status = system(command);
    const unsigned char code = WIFEXITED(status) ? WEXITSTATUS(status) : 255;

    exit(write(client, &code, 1) != 1);
}

static void serve(int server, struct sockaddr_un address)
{
    CHECK(bind(server, (struct sockaddr *)&address, sizeof address) == 0 && listen(server, 16) == 0);
    signal(SIGCHLD, SIG_IGN);
    for (int client; (client = accept4(server, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
        if (fork() == 0)
            answer(client);
}

static int ask(int server, char **words)
{
    const struct sockaddr_un address = address_of(*words);
    unsigned char code;

    for (size_t size = 0; *++words;) {
        size += (size_t)snprintf(command + size, sizeof command - size, "%s ", *words);
        CHECK(size < sizeof command);
    }
    memcpy(CMSG_DATA(&enclosure.header), streams, sizeof streams);
    CHECK(connect(server, (const struct sockaddr *)&address, sizeof address) == 0);
    CHECK(sendmsg(server, &request, 0) > 0);
    return read(server, &code, 1) == 1 ? code : 255;
}

int main(int argc, char **argv)
{
    const int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int first = 1;

    CHECK(argc >= 3);
    if (!strcmp(argv[1], "--serve")) {
        serve(server, address_of(argv[2]));
        return 1;
    }
    while (first < argc - 1 && argv[first][0] == '-')
        first++;
    return ask(server, argv + first);
}

/* The parent's side of a sandbox. */
#include "replay/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/loops/forest.h"
#include "replay/inside.h"

enum { PATIENCE_MS = 2000 }; /* for each answer, on a machine that may be overloaded */

struct Sandbox {
    pid_t child; /* or 0 */
    int socket;
    ReplayStatus status;
    uint64_t bias, address;
};

static bool is_device(const char *path)
{
    return (g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/") &&
            !g_str_has_prefix(path, "/dev/zero")) ||
           g_str_has_prefix(path, "/sys/") || g_str_has_prefix(path, "anon_inode:") ||
           g_str_has_prefix(path, "/dmabuf");
}

static void clear_mapping(void *mapping)
{
    g_free(((SpecialMapping *)mapping)->path);
}

static GArray *read_mappings(pid_t pid)
{
    GArray *mappings = g_array_new(false, false, sizeof(SpecialMapping));
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *text = NULL;
    char *rest = NULL;

    g_array_set_clear_func(mappings, clear_mapping);
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return mappings;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        SpecialMapping mapping = {0};
        char access[5];
        int name = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start, &mapping.end,
                   access, &mapping.offset, &name) < 4)
            continue;
        if (!is_device(line + name)) {
            if (access[2] != 'x' || line[name] != '/')
                continue;
            mapping.path = g_strdup_printf("/proc/%d/root%s", pid, line + name);
        }
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static CacheShape shape_of_l1(void)
{
    const long size = sysconf(_SC_LEVEL1_DCACHE_SIZE), ways = sysconf(_SC_LEVEL1_DCACHE_ASSOC);

    return ways > 0 && size >= ways * LINE_SIZE ? (CacheShape){size / ways / LINE_SIZE, ways}
                                                : (CacheShape){64, 8};
}

static bool receive(const Sandbox *sandbox, void *message, size_t size)
{
    struct pollfd readable = {sandbox->socket, POLLIN};

    return TEMP_FAILURE_RETRY(poll(&readable, 1, PATIENCE_MS)) == 1 &&
           recv(sandbox->socket, message, size, 0) == (ssize_t)size;
}

static bool ask(const Sandbox *sandbox, const void *question, size_t question_size, void *answer,
                size_t answer_size)
{
    return send(sandbox->socket, question, question_size, MSG_NOSIGNAL) > 0 &&
           receive(sandbox, answer, answer_size);
}

/* Unlike fork, this sends no signal when the child ends, so that no wait for the program can reap it. No
 * handler of hotloop's may run in the child. */
static pid_t start_child(const SandboxSetup *setup)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const pid_t child = syscall(SYS_clone, 0, 0, 0, 0, 0);

    if (child == 0)
        inside_main(setup);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

Sandbox *sandbox_new(pid_t pid, GError **error)
{
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    g_autoptr(GArray) mappings = read_mappings(pid);
    const int memory = open(path, O_RDONLY | O_CLOEXEC);
    int sockets[2];

    *sandbox = (Sandbox){.socket = -1, .status = REPLAY_LOST};
    if (memory < 0) {
        sandbox->status = errno == EACCES || errno == EPERM ? REPLAY_FORBIDDEN : REPLAY_LOST;
        return g_steal_pointer(&sandbox);
    }

    pid_t child = -1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0) {
        sandbox->socket = sockets[0];
        child = start_child(&(SandboxSetup){sockets[1], memory, (SpecialMapping *)mappings->data,
                                            mappings->len, shape_of_l1()});
        close(sockets[1]);
    }
    close(memory);
    if (child < 0) {
        fail_errno(error, "cannot start a sandbox for replay");
        return NULL;
    }
    sandbox->child = child;
    if (!receive(sandbox, &sandbox->status, sizeof sandbox->status))
        sandbox->status = REPLAY_LOST;
    return g_steal_pointer(&sandbox);
}

ReplayStatus sandbox_capture(Sandbox *sandbox, const CaptureRequest *request)
{
    CaptureMessage message = {*request};

    sandbox->bias = request->bias;
    sandbox->address = request->address;
    if (sandbox->status != REPLAY_DONE)
        return sandbox->status;
    if (request->cpu >= 0 && request->cpu < CPU_SETSIZE) {
        cpu_set_t cpus;

        CPU_ZERO(&cpus);
        CPU_SET(request->cpu, &cpus);
        sched_setaffinity(sandbox->child, sizeof cpus, &cpus);
    }
    message.request.extended_size = MIN(request->extended_size, sizeof message.extended);
    memcpy(message.extended, request->extended, message.request.extended_size);
    if (!ask(sandbox, &message, sizeof message, &sandbox->status, sizeof sandbox->status))
        sandbox->status = REPLAY_LOST;
    return sandbox->status;
}

static void add_block(Nest *nest, NestBlock block)
{
    NestBlock *last = nest->block_count ? &nest->blocks[nest->block_count - 1] : NULL;

    if (last && last->end == block.start && last->level == block.level && last->is_nested == block.is_nested)
        last->end = block.end;
    else if (nest->block_count < MAX_NEST_BLOCKS)
        nest->blocks[nest->block_count++] = block;
}

static bool find_nest(Binary *binary, uint64_t address, Nest *nest)
{
    const BinaryFunction *function = binary_function_at(binary, address);

    if (!function)
        return false;

    g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);
    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    const int captured = flow_block_at(graph, address);
    const int loop = captured == NO_BLOCK ? NO_LOOP : forest->block_loops[captured];

    if (loop == NO_LOOP)
        return false;
    nest->header = nest->bias + graph->blocks[forest->loops[loop].header].address;
    for (int i = 0; i < graph->block_count; i++) {
        int around = loop, level = 0;

        for (; around != NO_LOOP && !loop_forest_holds(forest, around, i); level++)
            around = forest->loops[around].parent;
        if (around != NO_LOOP && level < OUTSIDE)
            add_block(nest,
                      (NestBlock){nest->bias + graph->blocks[i].address, nest->bias + graph->blocks[i].end,
                                  level, level == 0 && forest->block_loops[i] != loop});
    }
    return true;
}

void sandbox_measure(Sandbox *sandbox, Binary *binary, Measurement *measurement)
{
    g_autofree Nest *nest = g_new0(Nest, 1);

    nest->bias = sandbox->bias;
    if (!find_nest(binary, sandbox->address, nest))
        *measurement = measurement_empty(sandbox->status == REPLAY_DONE ? REPLAY_NO_LOOP : sandbox->status);
    else if (sandbox->status != REPLAY_DONE)
        *measurement = measurement_empty(sandbox->status);
    else if (!ask(sandbox, nest, offsetof(Nest, blocks) + nest->block_count * sizeof *nest->blocks,
                  measurement, sizeof *measurement) ||
             measurement->stream_count > MAX_STREAMS || measurement->status > REPLAY_LOST)
        *measurement = measurement_empty(REPLAY_LOST);
    measurement->address = sandbox->address;
    measurement->header = nest->header ? nest->header - nest->bias : 0;
}

void sandbox_free(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    if (sandbox->socket >= 0)
        close(sandbox->socket);
    /* If another wait has reaped it, its number may be another process's by now. */
    if (sandbox->child && waitpid(sandbox->child, NULL, __WCLONE | WNOHANG) == 0) {
        kill(sandbox->child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(sandbox->child, NULL, __WCLONE));
    }
    g_free(sandbox);
}

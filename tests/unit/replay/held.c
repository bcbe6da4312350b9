#include "replay/held.h"

#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

static _Alignas(4096) long data[DATA_WORDS];
static unsigned long checksum_before;

/* Its arguments are in the registers when it traps. A kernel that returns goes no further. */
void trap(void *rdi, void *rsi, long rdx, long rcx, double xmm0, double xmm1);
__asm__(".pushsection .text\ntrap: call 1f; ud2; 1: int3\n.popsection");

uint64_t file_address(const void *code)
{
    return (uintptr_t)code - _r_debug.r_map->l_addr;
}

static unsigned long checksum(void)
{
    unsigned long sum = 0;

    for (int i = 0; i < DATA_WORDS; i++)
        sum = 31 * sum + data[i];
    return sum;
}

static void publish_and_wait(int signal G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *context)
{
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    static Held held;
    char byte;

    memcpy(held.request.registers, machine->gregs, sizeof machine->gregs);
    held.request.extended_size =
        MIN(((struct _fpx_sw_bytes *)(machine->fpregs + 1))[-1].xstate_size, sizeof held.extended);
    memcpy(held.extended, machine->fpregs, held.request.extended_size);
    held.request.bias = _r_debug.r_map->l_addr;
    __asm__("mov %%fs:0, %0" : "=r"(held.request.thread_pointer));
    _exit(write(1, &held, sizeof held) != sizeof held || read(1, &byte, 1) != 0 ||
          checksum() != checksum_before);
}

void held_main(int argc, char **argv)
{
    if (argc != 2)
        return;

    Arguments (*prepare)(long *) = (void *)(strtoul(argv[1], NULL, 0) + _r_debug.r_map->l_addr);
    const Arguments arguments = prepare(data);

    checksum_before = checksum();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = publish_and_wait, .sa_flags = SA_SIGINFO}, NULL);
    trap(arguments.rdi, arguments.rsi, arguments.rdx, arguments.rcx, arguments.xmm0, arguments.xmm1);
}

void held_start(Held *held, Kernel kernel)
{
    g_autofree char *prepare = g_strdup_printf("%lu", file_address(kernel.prepare));
    int sockets[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);

    const pid_t pid = fork();

    if (pid == 0) {
        dup2(sockets[1], 1);
        execl("/proc/self/exe", "held", prepare, NULL);
        _exit(127);
    }
    close(sockets[1]);
    assert_int_equal(read(sockets[0], held, sizeof *held), sizeof *held);
    held->pid = pid;
    held->socket = sockets[0];
    held->request.extended = held->extended;
    held->request.address = file_address(kernel.start);
    held->request.cpu = -1;
    held->request.page_budget = 64;
    held->request.hold_ns = 1000000000;
}

void held_end(Held *held)
{
    char byte;
    int status;

    shutdown(held->socket, SHUT_WR);
    assert_int_equal(read(held->socket, &byte, 1), 0);
    assert_int_equal(waitpid(held->pid, &status, 0), held->pid);
    assert_int_equal(status, 0);
    close(held->socket);
}

Measurement replay(Kernel kernel)
{
    g_autoptr(Binary) binary = binary_open("/proc/self/exe", NULL);
    Measurement measurement;
    Held held;

    held_start(&held, kernel);

    g_autoptr(Sandbox) sandbox = sandbox_new(held.pid, NULL);

    assert_int_equal(sandbox_capture(sandbox, &held.request), REPLAY_DONE);
    held_end(&held);
    sandbox_measure(sandbox, binary, &measurement);
    return measurement;
}

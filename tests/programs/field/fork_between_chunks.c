/* Forks at the instant at which another thread has unmapped a full chunk of its trace, and has not yet
 * returned. By then the chunk's address holds a page of the program's, which the child must still have.
 *
 * A seccomp filter hands the worker's munmap to the main thread, which carries it out and keeps the worker
 * waiting. */
#include "truth.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static volatile int listener = -1;

/* Neither through libc nor with a constant number, where the agent would see the filter and leave. */
static int install_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    static volatile long number = SYS_seccomp;
    long result = number;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(SECCOMP_FILTER_FLAG_NEW_LISTENER), "d"(&filter)
                     : "rcx", "r11", "memory");
    CHECK(result >= 0);
    return (int)result;
}

static void *fill_chunks(void *unused)
{
    for (listener = install_filter(); listener >= 0;)
        spin(1000);
    return unused;
}

int main(void)
{
    struct seccomp_notif call = {0};
    int status = -1;

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    for (start_thread(fill_chunks, NULL); listener < 0;)
        usleep(1000);
    alarm(60);
    CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0);

    /* Wherever the chunk began in these pages, it would seem to have a valid size. */
    unsigned *page = mmap((void *)call.data.args[0], call.data.args[1], PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

    CHECK(page != MAP_FAILED);
    for (size_t i = 0; i < call.data.args[1] / sizeof *page; i++)
        page[i] = 256;
    if (fork() == 0)
        _exit(*(volatile unsigned *)page != 256);
    CHECK(wait(&status) > 0);
    tell("child_status=%d", status);
    CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id}) == 0);
}

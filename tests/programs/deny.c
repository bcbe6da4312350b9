/* deny WHAT COMMAND...: runs a command under a seccomp filter that stands for a restrictive system.
 *
 *     tracing           no perf_event_open and no ptrace, as in a container
 *     seccomp           no further filters
 *     fallocate         a file system that cannot reserve blocks
 *     shared-mappings   a file system whose files cannot be mapped shared */
#include "truth.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Makes system call NUMBER fail with ERROR whenever its fourth argument has BITS under MASK. */
static void refuse(long number, unsigned mask, unsigned bits, int error)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    /* Unfiltered, these senseless arguments would fail with another error. */
    CHECK(syscall(number, -1L, 0L, 0L, (long)bits, -1L, 0L) == -1 && errno == error);
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(argv[1], "tracing") == 0) {
        refuse(SYS_perf_event_open, 0, 0, EPERM);
        refuse(SYS_ptrace, 0, 0, EPERM);
    } else if (strcmp(argv[1], "seccomp") == 0) {
        refuse(SYS_seccomp, 0, 0, EPERM);
    } else if (strcmp(argv[1], "fallocate") == 0) {
        refuse(SYS_fallocate, 0, 0, EOPNOTSUPP);
    } else {
        CHECK(strcmp(argv[1], "shared-mappings") == 0);
        refuse(SYS_mmap, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED, ENODEV);
    }
    CHECK(execvp(argv[2], argv + 2) == 0);
}

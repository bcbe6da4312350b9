/* protect_code mprotect|everything COMMAND...: runs a command where no memory can be made writable and
 * executable; with "everything", nor can it be written through /proc/self/mem, whose offsets are addresses.
 */
#include "truth.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field, skip) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + (skip))
#define IF_EQUAL(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    struct sock_filter rules[] = {
        LOAD(nr, 0),
        IF_EQUAL(SYS_mprotect, 0, 2),
        LOAD(args[2], 0),
        IF_EQUAL(PROT_READ | PROT_WRITE | PROT_EXEC, 3, 4),
        IF_EQUAL(strcmp(argv[1], "everything") == 0 ? SYS_pwrite64 : ~0u, 0, 3),
        LOAD(args[3], 4), /* the high half */
        IF_EQUAL(0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
    CHECK(execvp(argv[2], argv + 2) == 0);
}

#include "replay/confine.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"

typedef long SystemCall(long number, const long arguments[6]);

__attribute__((visibility("hidden"))) extern const char call_start[], call_return[], call_end[];

/* This is data, and only a sandbox makes code of it. In hotloop's own code a system call of any number would
 * keep hotloop from being counted, as it is in the trial of `hotloop doctor`. */
__asm__(".pushsection .rodata\n"
        "call_start:\n"
        "    mov %rdi, %rax\n"
        "    mov 40(%rsi), %r9\n"
        "    mov 32(%rsi), %r8\n"
        "    mov 24(%rsi), %r10\n"
        "    mov 16(%rsi), %rdx\n"
        "    mov (%rsi), %rdi\n"
        "    mov 8(%rsi), %rsi\n"
        "    syscall\n"
        "call_return:\n"
        "    ret\n"
        "call_end:\n"
        ".popsection");

/* The first use comes while libc can still be called. */
static SystemCall *system_call(void)
{
    static void *code;

    if (!code) {
        const size_t size = (size_t)(call_end - call_start);

        code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (code == MAP_FAILED || mprotect(memcpy(code, call_start, size), size, PROT_READ | PROT_EXEC) != 0)
            _exit(1);
    }
    return (SystemCall *)code;
}

long confined_call(long number, const long arguments[6])
{
    return system_call()(number, arguments);
}

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define TRAP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define REQUIRE(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), TRAP
#define ALLOW(name) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

bool confine(void)
{
    const uint64_t site = (uintptr_t)system_call() + (uint64_t)(call_return - call_start);
    struct sock_filter filter[] = {
        LOAD(offsetof(struct seccomp_data, arch)),
        REQUIRE(AUDIT_ARCH_X86_64),
        LOAD(offsetof(struct seccomp_data, nr)),
        ALLOW(rt_sigreturn),
        LOAD(offsetof(struct seccomp_data, instruction_pointer)),
        REQUIRE((uint32_t)site),
        LOAD(offsetof(struct seccomp_data, instruction_pointer) + sizeof(uint32_t)),
        REQUIRE(site >> 32),
        LOAD(offsetof(struct seccomp_data, nr)),
        ALLOW(arch_prctl),
        ALLOW(pread64),
        ALLOW(mmap),
        ALLOW(clock_gettime),
        ALLOW(setitimer),
        ALLOW(mprotect),
        ALLOW(mincore),
        ALLOW(read),
        ALLOW(write),
        ALLOW(close),
        ALLOW(exit_group),
        TRAP,
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    /* Without the flag, kernels before 5.16 stop loads from passing stores, and the guest would run slower.
     */
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           CONFINED(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, (long)&program) == 0;
}

bool confined_map(uint64_t address, uint64_t size, int protection, int file, uint64_t offset)
{
    const int flags =
        MAP_PRIVATE | MAP_FIXED_NOREPLACE | (protection & PROT_WRITE ? MAP_ANONYMOUS | MAP_POPULATE : 0);

    return (uint64_t)CONFINED(mmap, address, size, protection, flags, file, offset) == address;
}

int64_t confined_clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    CONFINED(clock_gettime, clock, (long)&now);
    return timespec_ns(now);
}

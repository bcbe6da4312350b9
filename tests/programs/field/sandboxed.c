/* sandboxed strict|prctl|instruction|threads|lenient|exec [PROGRAM...]: computes before and after a seccomp
 * filter. */
#include "truth.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define RULE(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), RETURN(action)
#define FILTER(rules) (&(struct sock_fprog){sizeof rules / sizeof *rules, rules})

static struct sock_filter few_calls[] = {LOAD_NUMBER, RULE(write, ALLOW), RULE(exit_group, ALLOW),
                                         RETURN(KILL_PROCESS)};
static struct sock_filter no_getrusage[] = {LOAD_NUMBER, RULE(getrusage, KILL_PROCESS), RETURN(ALLOW)};
static struct sock_filter no_timers[] = {LOAD_NUMBER, RULE(timer_create, KILL_PROCESS), RETURN(ALLOW)};

WORK(before_filter)
WORK(after_filter)

static volatile int has_started;

static void *spin_for_ever(void *unused)
{
    for (has_started = 1; has_started;)
        spin(1000);
    return unused;
}

int main(int count, char **arguments)
{
    CHECK(count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);

    /* libseccomp asks in these ways what the kernel can do. */
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL) == -1);
    before_filter(0.1);

    const char *how = arguments[1];

    if (strcmp(how, "lenient") == 0) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(no_getrusage)) == 0);
        after_filter(0.1);
    } else if (strcmp(how, "exec") == 0) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(no_timers)) == 0);
        CHECK(system("true") == 0 && execv(arguments[2], arguments + 2) == 0);
    } else if (strcmp(how, "threads") == 0) {
        for (start_thread(spin_for_ever, NULL); !has_started;)
            ;
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, FILTER(few_calls)) ==
              0);
#ifdef BY_INSTRUCTION
    } else if (strcmp(how, "instruction") == 0) {
        long result = SYS_seccomp;

        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(FILTER(few_calls))
                         : "rcx", "r11", "memory");
        CHECK(result == 0);
#endif
    } else if (strcmp(how, "prctl") == 0) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(few_calls)) == 0);
    } else {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    }
    spin(50000000);
    tell("survived=1");
    if (strcmp(how, "strict") == 0)
        syscall(SYS_exit, 0);
}

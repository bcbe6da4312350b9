/* The verdicts on random filters, against what the kernel does with them. */
#include <glib.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/kernel.h"
#include "agent/process/seccomp_filter.h"
#include "unit.h"

enum { FILTERS = 200, BRANCHES = 6, CALL = SYS_getppid };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static SeccompVerdict kernels_verdict(const struct sock_fprog *filter, long argument)
{
    int status = 0;

    if (fork() == 0) {
        if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter))
            _exit(EXIT_FAILURE + SECCOMP_FILTER_PUNISHES);
        KERNEL_FOR_PROGRAM(exit_group, kernel_call(CALL, argument, 0, 0, 0, 0, 0) < 0);
    }
    wait(&status);
    return WIFSIGNALED(status) ? SECCOMP_FILTER_PUNISHES : (SeccompVerdict)WEXITSTATUS(status);
}

/* The kernel's verdict is the same if the filter looks at the number, and no worse if at an argument. */
static void random_filters_are_judged_as_the_kernel_does(void **state)
{
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned verdicts_seen = 0;

    (void)state;
    for (int i = 0; i < FILTERS; i++) {
        enum { FIRST = 7, END = FIRST + BRANCHES };
        struct sock_filter steps[] = {
            LOAD(arch),
            BPF_JUMP(BPF_JMP | BPF_JEQ, KERNEL_AUDIT_ARCH, 1, 0),
            RETURN(SECCOMP_RET_KILL),
            LOAD(nr),
            BPF_JUMP(BPF_JMP | BPF_JEQ, CALL, 1, 0),
            RETURN(SECCOMP_RET_ALLOW),
            LOAD(nr),
            [END] = RETURN(SECCOMP_RET_ALLOW),
            RETURN(SECCOMP_RET_ERRNO | EPERM),
            RETURN(SECCOMP_RET_KILL),
        };
        const struct sock_fprog filter = {G_N_ELEMENTS(steps), steps};

        for (int at = FIRST; at < END; at++)
            steps[at] = (struct sock_filter)BPF_JUMP(
                BPF_JMP | tests[g_rand_int_range(random, 0, 4)], g_rand_int_range(random, CALL - 1, CALL + 2),
                g_rand_int_range(random, 0, END + 2 - at), g_rand_int_range(random, 0, END + 2 - at));

        const SeccompVerdict verdict = seccomp_filter_judge(&filter, CALL);

        assert_int_equal(verdict, kernels_verdict(&filter, 0));
        verdicts_seen |= 1u << verdict;
        steps[FIRST - 1] = (struct sock_filter)LOAD(args[0]);
        assert_true(seccomp_filter_judge(&filter, CALL) >= kernels_verdict(&filter, CALL - 1 + i % 3));
    }
    assert_int_equal(verdicts_seen, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_filters_are_judged_as_the_kernel_does)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

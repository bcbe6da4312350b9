/* What the agent gives up when it is told of a seccomp filter. None is installed. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "agent/process/sandbox.h"
#include "recording.h"

static int leavings;

static void leave(void)
{
    leavings++;
}

static void start(void)
{
    recording_start("");
    sandbox_start(leave);
}

static void announce_filter(uint32_t call, uint32_t action)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    sandbox_note_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                      (long)&(struct sock_fprog){COUNT_OF(steps), steps});
}

PROCESS_TEST(a_harmless_or_unreadable_filter_changes_nothing)
{
    start();
    announce_filter(SYS_reboot, SECCOMP_RET_KILL_PROCESS);
    announce_filter(SYS_openat, SECCOMP_RET_ERRNO | EACCES);
    sandbox_note_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 8);
    assert_int_equal(leavings, 0);
    assert_false(sandbox_forbids_start());
}

PROCESS_TEST(the_agent_does_without_a_call_that_it_can_spare)
{
    start();
    announce_filter(SYS_fallocate, SECCOMP_RET_TRAP);
    assert_int_equal(leavings, 0);
    assert_true(sandbox_forbids_start());
    assert_int_equal(KERNEL(fallocate, -1), -EPERM);
    store_note_problem("written", "");
    assert_int_equal(recording_read(TRACE_PROBLEM)->len, 1);
}

PROCESS_TEST(it_leaves_once_if_a_vital_call_would_fail)
{
    start();
    announce_filter(SYS_sigaltstack, SECCOMP_RET_ERRNO | EACCES);
    sandbox_note_call(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, 0);
    assert_int_equal(leavings, 1);
    assert_int_equal(store_header()->escapes, TRACE_ESCAPE_SANDBOX);
    assert_int_equal(KERNEL(getpid), -EPERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_harmless_or_unreadable_filter_changes_nothing),
        cmocka_unit_test(the_agent_does_without_a_call_that_it_can_spare),
        cmocka_unit_test(it_leaves_once_if_a_vital_call_would_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Checks that the agent's signal and signal stack cannot be seen or upset, and computes after each attempt.
 */
#include "truth.h"

#include <signal.h>
#include <sys/syscall.h>

WORK(after_raw_reset)
WORK(with_tiny_signal_stack)
WORK(after_disabling_it)

static stack_t current_stack(void)
{
    stack_t stack;

    CHECK(sigaltstack(NULL, &stack) == 0);
    return stack;
}

int main(void)
{
    static char tiny[2048];
    const unsigned long default_action[4] = {0};

    for (long number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, 8L);
    after_raw_reset(0.1);

    CHECK(current_stack().ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&(stack_t){.ss_sp = tiny, .ss_size = sizeof tiny}, NULL) == 0);
    CHECK(current_stack().ss_sp == tiny && current_stack().ss_size == sizeof tiny);
    with_tiny_signal_stack(0.1);

    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    CHECK(current_stack().ss_flags == SS_DISABLE);
    after_disabling_it(0.1);
}

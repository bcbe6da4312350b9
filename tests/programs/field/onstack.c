/* onstack none|thread|tiny|short: handlers with SA_ONSTACK, on whichever stack the kernel would give them. */
#include "truth.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

WORK(in_handler)

static char signal_stack[64 * 1024];
static volatile double handler_seconds;

static void install(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO}, shown;

    CHECK(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &shown) == 0);
    CHECK(shown.sa_sigaction == handler);
}

/* Steps over the ud2, by a change to the context that must reach the kernel. */
static void with_large_frame(int number, siginfo_t *info, void *context)
{
    volatile char frame[512 * 1024];
    void *callers[16];

    for (long i = sizeof frame - 1; i >= 0; i -= 512)
        frame[i] = 1;
    CHECK(number == SIGILL && info->si_signo == SIGILL);
    tell("frames=%d", backtrace(callers, 16));
    in_handler(0.1);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void *trap(void *unused)
{
    double kept = 1.5;

    __asm__ volatile("ud2" : "+x"(kept));
    CHECK(kept == 1.5);
    return unused;
}

static void on_tiny_stack(int number, siginfo_t *info, void *context)
{
    stack_t stack;

    CHECK(number == info->si_signo && (size_t)((char *)context - signal_stack) < sizeof signal_stack);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
}

static void for_two_ticks(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    handler_seconds += burn(0.008);
}

DISTINCT static void between_handlers(void)
{
    double seconds = 0;

    for (int i = 0; i < 30; i++) {
        seconds += burn(0.008);
        raise(SIGUSR1);
    }
    tell("between_handlers=%f\nhandlers=%f", seconds, handler_seconds);
}

static void use_stack(size_t size)
{
    stack_t old;

    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = size}, &old) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count > 1);
    if (strcmp(arguments[1], "tiny") == 0) {
        use_stack((getauxval(AT_MINSIGSTKSZ) ?: 3632) + 2048);
        install(SIGUSR1, on_tiny_stack);
        raise(SIGUSR1);
    } else if (strcmp(arguments[1], "short") == 0) {
        use_stack(sizeof signal_stack);
        install(SIGUSR1, for_two_ticks);
        between_handlers();
    } else {
        install(SIGILL, with_large_frame);
        if (strcmp(arguments[1], "thread") == 0)
            join_thread(start_thread(trap, NULL));
        else
            trap(NULL);
        CHECK((void *)signal(SIGILL, SIG_DFL) == (void *)with_large_frame);
    }
}

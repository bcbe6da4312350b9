/* Computes on a signal stack of 8 KiB, and in a thread with the smallest stack that there is. */
#include "truth.h"

#include <limits.h>
#include <signal.h>
#include <sys/mman.h>

enum { GUARD = 1 << 16, SIGNAL_STACK = 8192 };

static volatile double handler_seconds, thread_spent;

DISTINCT static void on_signal_stack(int number)
{
    (void)number;
    handler_seconds = burn(0.2);
}

DISTINCT static void *on_smallest_stack(void *unused)
{
    thread_spent = burn(0.2);
    return unused;
}

static void use_signal_stack(void)
{
    char *memory = mmap(NULL, GUARD + SIGNAL_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = memory + GUARD, .ss_size = SIGNAL_STACK};
    struct sigaction action = {.sa_handler = on_signal_stack, .sa_flags = SA_ONSTACK};

    CHECK(mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    burn(0.02); /* a sample outside the handler; also binds the clock's symbol, which takes much stack */
    raise(SIGUSR1);
}

static void use_smallest_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, on_smallest_stack, NULL) == 0);
    join_thread(thread);
}

int main(void)
{
    use_signal_stack();
    use_smallest_stack();
    tell("on_signal_stack=%f", handler_seconds);
    tell("on_smallest_stack=%f", thread_spent);
}

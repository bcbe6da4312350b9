/* Two threads, one of them from a raw clone, in a loop whose flags are never dead: a counting copy must put
 * %rax aside there. With -DTHROUGH_LIBC the call is made by libc's syscall function. */
#include "truth.h"

#include <sched.h>
#include <sys/syscall.h>

enum {
    ROUNDS = 300,
    STEPS = 100000,
    STACK_WORDS = 8192,
    FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD,
};

static volatile long wrong_in_thread = -1;

/* Returns MARK, having kept it in %rax. */
DISTINCT static long carry(long mark)
{
    long steps = STEPS;

    __asm__ volatile("1: setz %%dl; addsd %%xmm0, %%xmm0; lea -1(%1), %1; jrcxz 2f; jmp 1b; 2: setz %%dl"
                     : "+a"(mark), "+c"(steps)
                     :
                     : "xmm0", "rdx");
    return mark;
}

static long count_wrong(long mark)
{
    long wrong = 0;

    for (int round = 0; round < ROUNDS; round++)
        wrong += carry(mark) != mark;
    return wrong;
}

static void run_thread(void)
{
    wrong_in_thread = count_wrong(2);
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
}

/* The new thread returns to the address that it finds on its stack. */
static long start_raw_thread(void **stack)
{
#ifdef THROUGH_LIBC
    return syscall(SYS_clone, FLAGS, stack, NULL, NULL, NULL);
#else
    long result = SYS_clone;

    __asm__ volatile("syscall; test %0, %0; jnz 1f; ret; 1:"
                     : "+a"(result)
                     : "D"(FLAGS), "S"(stack)
                     : "rcx", "r11", "memory");
    return result;
#endif
}

int main(void)
{
    static void *stack[STACK_WORDS] __attribute__((aligned(16)));

    stack[STACK_WORDS - 2] = (void *)run_thread;
    CHECK(start_raw_thread(&stack[STACK_WORDS - 2]) > 0);
    tell("wrong_in_creator=%ld", count_wrong(1));
    while (wrong_in_thread < 0)
        usleep(1000);
    tell("wrong_in_thread=%ld", wrong_in_thread);
}

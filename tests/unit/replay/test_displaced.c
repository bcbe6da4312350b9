/* Without randomization, the held process has every address that this one has. */
#include <sys/mman.h>
#include <sys/personality.h>
#include <unistd.h>

#include "replay/held.h"
#include "unit.h"

/* It reads the executable's data, the heap, a large block and the stack, and traps if the sum is wrong. */
KERNEL(check_four, "0: mov (%rdi), %rax; add (%rsi), %rax; add (%rcx), %rax; mov (%rsp), %r8\n"
                   "cmp $7, %rax; je 1f; ud2\n1: dec %rdx; jnz 0b");

static Arguments everywhere(long *data)
{
    long *small = sbrk(sizeof(long));
    long *large = mmap(NULL, DATA_WORDS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *data = 1, *small = 2, *large = 4;
    return (Arguments){data, small, 1000, (long)large};
}

TEST(the_sandbox_moves_out_of_the_way)
{
    const Measurement found = replay((Kernel){check_four, everywhere});

    assert_int_equal(found.status, REPLAY_DONE);
    assert_int_equal(found.iterations, 999);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_sandbox_moves_out_of_the_way)};

    if (!(personality(0xffffffff) & ADDR_NO_RANDOMIZE))
        return personality(ADDR_NO_RANDOMIZE) < 0 || execv("/proc/self/exe", argv) < 0;
    held_main(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

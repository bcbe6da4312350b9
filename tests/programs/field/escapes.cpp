/* Loops with arithmetic whose callee throws or calls longjmp, and loops that are entered in odd places.
 * Prints each one's FLOPs under its name. */
#include <csetjmp>
#include <cstdio>

#include "truth.h"

enum { ROUNDS = 50, LENGTH = 40 };

static jmp_buf escape;
static long destroyed, reached, survived;
static volatile double total;

struct Counted {
    ~Counted()
    {
        destroyed++;
    }
};

extern "C" {
DISTINCT void throw_at(int i, int last)
{
    reached++;
    if (i == last)
        throw i;
    survived++;
}

DISTINCT void jump_at(int i, int last)
{
    reached++;
    if (i == last)
        longjmp(escape, 1);
    survived++;
}

DISTINCT void thrown_through(int last)
{
    for (int i = 0; i < LENGTH; i++) {
        Counted counted;

        total = total + 1;
        throw_at(i, last);
        total = total * 0.5;
    }
}

DISTINCT void catching(int last)
{
    for (int i = 0; i < LENGTH; i++) {
        try {
            throw_at(i, last);
            total = total * 0.5;
        } catch (int) {
            total = total + 3;
        }
    }
}

DISTINCT void jumped_over(int last)
{
    for (int i = 0; i < LENGTH; i++) {
        total = total + 1;
        jump_at(i, last);
        total = total * 0.5;
    }
}

/* A branch leads to the second instruction, two bytes in; and from another function, to the third. */
double branched_into(long iterations, double step);
double side_door(long iterations, double step);
/* The cases of a jump table lie four bytes apart, and fall through. */
double tabled(long first_case, double step);
__asm__(".text\n"
        ".type branched_into, @function\n"
        "branched_into: .cfi_startproc\n"
        "    xor %eax, %eax\n"
        "1:  inc %eax\n"
        "2:  addsd %xmm0, %xmm0; dec %rdi; jnz 1b\n"
        "    ret\n"
        ".cfi_endproc; .size branched_into, . - branched_into\n"
        ".type side_door, @function\n"
        "side_door: .cfi_startproc\n"
        "    jmp 2b\n"
        ".cfi_endproc; .size side_door, . - side_door\n"
        ".type tabled, @function\n"
        "tabled: .cfi_startproc\n"
        "    cmp $2, %rdi; ja 6f\n"
        "    lea 7f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax\n"
        "3:  addsd %xmm0, %xmm0\n"
        "4:  addsd %xmm0, %xmm0\n"
        "5:  addsd %xmm0, %xmm0\n"
        "6:  ret\n"
        ".cfi_endproc; .size tabled, . - tabled\n"
        ".section .rodata; .balign 4\n"
        "7:  .long 3b - 7b, 4b - 7b, 5b - 7b\n"
        ".text");
}

static void report(const char *name, long flops)
{
    printf("%s=%ld\ndestroyed %ld, total %a\n", name, flops, destroyed, total);
    reached = survived = 0;
}

int main()
{
    for (int round = 0; round < ROUNDS; round++) {
        try {
            thrown_through(round);
        } catch (int) {
        }
    }
    report("thrown_through", reached + survived);
    for (int round = 0; round < ROUNDS; round++)
        catching(round);
    report("catching", reached);
    for (volatile int round = 0; round < ROUNDS; round = round + 1)
        if (!setjmp(escape))
            jumped_over(round);
    report("jumped_over", reached + survived);

    printf("%g %g\n", branched_into(10, 1), side_door(5, 1));
    report("branched_into", 10 + 5);
    for (long first_case = 0; first_case < 4; first_case++)
        printf("%g\n", tabled(first_case, 1));
    report("tabled", 3 + 2 + 1);
    return 0;
}

/* Some counted arithmetic, and then what the argument says: calls of a function that is refused, too brief
 * for a sample; a loop that hotloop cannot decode; generated code; or another program. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

double crowded(double x);
void from_the_future(long count);

/* One addition between two calls has no room for a patch. */
__asm__(".text\n"
        "nothing: ret\n"
        ".type crowded, @function\n"
        "crowded: .cfi_startproc\n"
        "    sub $0x1008, %rsp; .cfi_adjust_cfa_offset 0x1008\n"
        "    call nothing; addsd %xmm0, %xmm0; call nothing\n"
        "    add $0x1008, %rsp; .cfi_adjust_cfa_offset -0x1008\n"
        "    ret; .cfi_endproc\n"
        ".size crowded, . - crowded\n");

/* The loop jumps over an instruction of AVX10.2, vminmaxpd, so that it runs on any processor. */
__asm__(".type from_the_future, @function\n"
        "from_the_future: .cfi_startproc\n"
        "    mov $0, %eax\n"
        "1:  test %eax, %eax; jz 2f\n"
        "    .byte 0x62, 0xf3, 0xf5, 0x48, 0x52, 0xc2, 0x01\n"
        "2:  dec %rdi; jnz 1b\n"
        "    ret; .cfi_endproc\n"
        ".size from_the_future, . - from_the_future\n");

static double double_by_generated_code(double x)
{
    static const unsigned char ADD_AND_RETURN[] = {0xf2, 0x0f, 0x58, 0xc0, 0xc3};
    void *code =
        mmap(NULL, sizeof ADD_AND_RETURN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, ADD_AND_RETURN, sizeof ADD_AND_RETURN);
    mprotect(code, sizeof ADD_AND_RETURN, PROT_READ | PROT_EXEC);
    return ((double (*)(double))code)(x);
}

int main(int argc, char **argv)
{
    volatile double sum = 0;

    for (int i = 0; i < 10000000; i++)
        sum += 1;
    for (int i = 0; i < 7 && !strcmp(argv[1], "call"); i++)
        sum = crowded(sum);
    if (!strcmp(argv[1], "future"))
        from_the_future(300000000);
    if (!strcmp(argv[1], "generate"))
        sum = double_by_generated_code(sum);
    if (!strcmp(argv[1], "exec"))
        execv(argv[2], argv + 2);
}

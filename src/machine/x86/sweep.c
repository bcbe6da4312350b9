/* Written in assembly, so that the rate does not depend on how hotloop was compiled. */
#include "machine/sweep.h"

#include "machine/burst.h"

// clang-format off
#define SWEEP(name, width, body, end)                                                                   \
    static void name(char *first, size_t stride, size_t length, size_t repeats)                         \
    {                                                                                                   \
        char *at;                                                                                       \
                                                                                                        \
        __asm__ volatile("1: mov %[first], %[at]\n"                                                     \
                         ".p2align 5\n"                                                                 \
                         "2:\n"                                                                         \
                         ".irp r, 0,1,2,3\n" body "\n.endr\n"                                           \
                         "add $4*" #width ", %[at]\n"                                                   \
                         "cmp %[last], %[at]\n"                                                         \
                         "jb 2b\n"                                                                      \
                         "dec %[repeats]\n"                                                             \
                         "jnz 1b\n" end                                                                 \
                         : [at] "=&r"(at), [repeats] "+&r"(repeats)                                     \
                         : [first] "r"(first), [last] "r"(first + length), [stride] "r"(stride)         \
                         : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3");                             \
    }

#define A(width) " \\r*" #width "(%[at])"
#define B(width) " \\r*" #width "(%[at],%[stride])"
#define C(width) " \\r*" #width "(%[at],%[stride],2)"
#define INTO(mm) ", %%" mm "\\r\n"

#define SWEEPS(name, width, mm, move, add, end)                                                         \
    SWEEP(name##_read, width, move A(width) INTO(mm) move B(width) INTO(mm) move C(width) INTO(mm), end) \
    SWEEP(name##_triad, width, move B(width) INTO(mm) add move " %%" mm "\\r," A(width), end)

/* NOLINTBEGIN(readability-non-const-parameter): the assembly stores there */
SWEEPS(avx512, 64, "zmm", "vmovaps", "vaddps" C(64) ", %%zmm\\r" INTO("zmm"), "vzeroupper")
SWEEPS(avx, 32, "ymm", "vmovaps", "vaddps" C(32) ", %%ymm\\r" INTO("ymm"), "vzeroupper")
SWEEPS(sse, 16, "xmm", "movaps", "addps" C(16) INTO("xmm"), "")
/* NOLINTEND(readability-non-const-parameter) */
// clang-format on

Sweeps sweeps_of_this_cpu(void)
{
    switch (widest_vector_bits()) {
    case 512:
        return (Sweeps){avx512_read, avx512_triad};
    case 256:
        return (Sweeps){avx_read, avx_triad};
    default:
        return (Sweeps){sse_read, sse_triad};
    }
}

/* Written in assembly, so that the rate does not depend on how hotloop was compiled.
 *
 * A round is one instruction on each of 14 registers. That many independent chains hide a latency of five
 * cycles on two units, or of three on four. */
#include "machine/burst.h"

#include <cpuid.h>
#include <glib.h>

enum { CHAINS = 14, BRAND_LEAF = 0x80000002, BRAND_LEAVES = 3 };

/* Not zeros, on which a core draws less power and so may run faster. Read as floats or as doubles, these
 * never become subnormal, which is slow. */
static const uint32_t operand[16] __attribute__((aligned(64))) = {[0 ... 15] = 0x3f812345};

// clang-format off
#define BURST(name, load, even, odd, end)                                                             \
    static void name(uint64_t rounds)                                                                 \
    {                                                                                                 \
        __asm__ volatile(".irp r, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" load "\n.endr\n"           \
                         ".p2align 6\n"                                                               \
                         "1:\n"                                                                       \
                         ".irp r, 0,2,4,6,8,10,12\n" even "\n.endr\n"                                 \
                         ".irp r, 1,3,5,7,9,11,13\n" odd "\n.endr\n"                                  \
                         "dec %0\n"                                                                   \
                         "jnz 1b\n" end                                                               \
                         : "+r"(rounds)                                                               \
                         : "r"(operand)                                                               \
                         : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",    \
                           "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }

#define FMA(type, mm) "vfmadd231" type " %%" mm "14, %%" mm "15, %%" mm "\\r"
#define FUSED(name, type, mm) BURST(name, "vmovaps (%1), %%" mm "\\r", FMA(type, mm), FMA(type, mm), "vzeroupper")
#define AVX(name, type) \
    BURST(name, "vmovaps (%1), %%ymm\\r", "vmul" type " %%ymm14, %%ymm15, %%ymm\\r", \
          "vadd" type " %%ymm14, %%ymm\\r, %%ymm\\r", "vzeroupper")
/* A product that feeds on itself would dwindle, so it starts afresh. */
#define SSE(name, type) \
    BURST(name, "movaps (%1), %%xmm\\r", "movaps %%xmm15, %%xmm\\r\nmul" type " %%xmm14, %%xmm\\r", \
          "add" type " %%xmm14, %%xmm\\r", "")

#define ADD(type, mm) "vadd" type " %%" mm "14, %%" mm "\\r, %%" mm "\\r"
#define ADDED(name, type, mm) BURST(name, "vmovaps (%1), %%" mm "\\r", ADD(type, mm), ADD(type, mm), "vzeroupper")

FUSED(fma512_singles, "ps", "zmm")
FUSED(fma512_doubles, "pd", "zmm")
FUSED(fma256_singles, "ps", "ymm")
FUSED(fma256_doubles, "pd", "ymm")
AVX(avx_singles, "ps")
AVX(avx_doubles, "pd")
SSE(sse_singles, "ps")
SSE(sse_doubles, "pd")
ADDED(add512_singles, "ps", "zmm")
ADDED(add512_doubles, "pd", "zmm")
ADDED(add256_singles, "ps", "ymm")
ADDED(add256_doubles, "pd", "ymm")
FUSED(fma_single, "ss", "xmm")
FUSED(fma_double, "sd", "xmm")
SSE(sse_single, "ss")
SSE(sse_double, "sd")

#define PAIR(name, bits, flops) \
    ((BurstPair){{name##_singles, CHAINS * (flops) * (bits) / 32}, {name##_doubles, CHAINS * (flops) * (bits) / 64}})
// clang-format on

int widest_vector_bits(void)
{
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
}

bool bursts_are_fused(void)
{
    return __builtin_cpu_supports("fma");
}

BurstPair bursts_of_scalars(void)
{
    if (bursts_are_fused())
        return (BurstPair){{fma_single, 2 * CHAINS}, {fma_double, 2 * CHAINS}};
    return (BurstPair){{sse_single, CHAINS}, {sse_double, CHAINS}};
}

BurstPair bursts_of_additions(void)
{
    return __builtin_cpu_supports("avx512f") ? PAIR(add512, 512, 1) : PAIR(add256, 256, 1);
}

size_t bursts_of_this_cpu(BurstPair pairs[MOST_BURST_PAIRS])
{
    if (bursts_are_fused())
        pairs[0] = PAIR(fma256, 256, 2);
    else if (__builtin_cpu_supports("avx"))
        pairs[0] = PAIR(avx, 256, 1);
    else
        pairs[0] = PAIR(sse, 128, 1);
    if (!__builtin_cpu_supports("avx512f"))
        return 1;
    /* With a single unit of this width, and the lower clock that it brings, the narrower pair wins. */
    pairs[1] = PAIR(fma512, 512, 2);
    return 2;
}

char *bursts_cpu_identity(void)
{
    unsigned brand[4 * BRAND_LEAVES + 1] = {0}, signature = 0, unused;
    BurstPair pairs[MOST_BURST_PAIRS];
    size_t count = bursts_of_this_cpu(pairs);

    for (size_t i = 0; i < BRAND_LEAVES; i++)
        __get_cpuid(BRAND_LEAF + i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2], &brand[4 * i + 3]);
    __get_cpuid(1, &signature, &unused, &unused, &unused);

    char *identity = g_strdup_printf("%s-%x-%u", g_strstrip((char *)brand), signature,
                                     pairs[count - 1].doubles.flops_per_round / CHAINS);

    return g_strcanon(identity, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '_');
}

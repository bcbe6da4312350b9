/* The work of instructions whose answers are known. They are assembled and never run, so any CPU will do. */
#include "binary/work.h"
#include "unit.h"
#include "workshop.h"

typedef struct {
    const char *assembly;
    Work work;
} Case;

#define SP(flops) .sp_flops = (flops)
#define DP(flops) .dp_flops = (flops)
#define BITS(bits) .vector_bits = (bits)
#define PS(flops, bits) SP(flops), .sp_vector_flops = (flops), BITS(bits)
#define PD(flops, bits) DP(flops), .dp_vector_flops = (flops), BITS(bits)
#define LOAD(bytes) .loads = 1, .loaded_bytes = (bytes)
#define STORE(bytes) .stores = 1, .stored_bytes = (bytes)

static char *describe(const char *assembly, const Work *w)
{
    return g_strdup_printf(
        "%s: sp %d/%d dp %d/%d loads %d/%d stores %d/%d bits %d div %d sqrt %d calls %d gathers %d", assembly,
        w->sp_vector_flops, w->sp_flops, w->dp_vector_flops, w->dp_flops, w->loads, w->loaded_bytes,
        w->stores, w->stored_bytes, w->vector_bits, w->divisions, w->square_roots, w->calls, w->gathers);
}

static void check(const Case *cases, size_t count)
{
    g_autoptr(GString) source = g_string_new(NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    int wrong = 0;

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(source, "%s\n", cases[i].assembly);
    workshop_write("cases.s", source->str);
    workshop_run("as cases.s -o cases.o && objcopy -O binary -j .text cases.o cases");
    assert_true(g_file_get_contents("cases", &bytes, &size, NULL));

    Block block = {0x1000, 0x1000 + size, (const uint8_t *)bytes};
    uint64_t address = block.address;
    Work work, sum = {0}, whole = work_of_block(&block);
    for (size_t i = 0; i < count; i++) {
        assert_true(work_next(&block, &address, &work));
        work_add(&sum, &work);

        g_autofree char *found = describe(cases[i].assembly, &work);
        g_autofree char *expected = describe(cases[i].assembly, &cases[i].work);
        if (strcmp(found, expected) != 0 && ++wrong)
            print_error("found    %s\nexpected %s\n", found, expected);
    }
    assert_int_equal(wrong, 0);
    assert_false(work_next(&block, &address, NULL));
    assert_int_equal(whole.instructions, count);
    assert_memory_equal(&sum, &whole, sizeof sum);
}

/* PATTERN has a %s for the type's suffix and one for each register. */
static void add_form(GArray *cases, GStringChunk *texts, const char *pattern, int bits, char type, Work lane)
{
    const char suffix[] = {bits ? 'p' : 's', type, 0};
    const char *name = bits == 512 ? "%zmm1" : bits == 256 ? "%ymm1" : "%xmm1";
    g_autofree char *assembly = g_strdup_printf(pattern, suffix, name, name, name, name);
    int flops = lane.sp_flops * (bits ? bits / (type == 's' ? 32 : 64) : 1);
    Case form = {g_string_chunk_insert(texts, assembly),
                 {BITS(bits), .divisions = lane.divisions, .square_roots = lane.square_roots}};

    *(type == 's' ? &form.work.sp_flops : &form.work.dp_flops) = flops;
    *(type == 's' ? &form.work.sp_vector_flops : &form.work.dp_vector_flops) = bits ? flops : 0;
    g_array_append_val(cases, form);
}

TEST(every_operation_in_every_type_and_width)
{
    enum { SCALAR = 1, X = 2, Y = 4, Z = 8, SSE = SCALAR | X, AVX = SSE | Y, ALL = AVX | Z };
    static const int widths[] = {0, 128, 256, 512};
    static const char *const two = "%s,%s", *const three = "%s,%s,%s", *const four = "%s,%s,%s,%s";
    const struct {
        const char *stems, *operands;
        int forms;
        Work lane;
    } rows[] = {
        {"add sub mul min max", two, SSE, {SP(1)}},
        {"vadd vsub vmul vmin vmax", three, ALL, {SP(1)}},
        {"div", two, SSE, {SP(1), .divisions = 1}},
        {"vdiv", three, ALL, {SP(1), .divisions = 1}},
        {"sqrt", two, SSE, {SP(1), .square_roots = 1}},
        {"vsqrt", two, X | Y | Z, {SP(1), .square_roots = 1}},
        {"vsqrt", three, SCALAR, {SP(1), .square_roots = 1}},
        {"addsub hadd hsub", two, X, {SP(1)}},
        {"vaddsub vhadd vhsub", three, X | Y, {SP(1)}},
        {"vrcp14 vrsqrt14", two, X | Y | Z, {SP(1)}},
        {"vrcp28 vrsqrt28", two, Z, {SP(1)}},
        {"vrcp14 vrsqrt14 vrcp28 vrsqrt28", three, SCALAR, {SP(1)}},
        {"vrange", "$1,%s,%s,%s", ALL, {SP(1)}},
        {"dp", "$0x31,%s,%s", X, {SP(2)}},
        {"vdp", "$0x31,%s,%s,%s", X, {SP(2)}},
        {"vfmadd132 vfmadd213 vfmadd231 vfnmadd132 vfnmadd213 vfnmadd231", three, ALL, {SP(2)}},
        {"vfmsub132 vfmsub213 vfmsub231 vfnmsub132 vfnmsub213 vfnmsub231", three, ALL, {SP(2)}},
        {"vfmaddsub132 vfmaddsub213 vfmaddsub231 vfmsubadd132 vfmsubadd213 vfmsubadd231",
         three,
         X | Y | Z,
         {SP(2)}},
        {"vfmadd vfmsub vfnmadd vfnmsub", four, AVX, {SP(2)}},
        {"vfmaddsub vfmsubadd", four, X | Y, {SP(2)}},
        {"cmp round", "$1,%s,%s", SSE, {SP(0)}},
        {"vscalef", three, ALL, {SP(0)}},
        {"vrndscale vreduce vgetmant", "$1,%s,%s", X | Y | Z, {SP(0)}},
    };
    g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(Case));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) stems = g_strsplit(rows[i].stems, " ", -1);

        for (char **stem = stems; *stem; stem++) {
            g_autofree char *pattern = g_strconcat(*stem, "%s ", rows[i].operands, NULL);

            for (size_t form = 0; form < G_N_ELEMENTS(widths); form++)
                for (const char *type = "sd"; *type && (rows[i].forms & 1 << form); type++)
                    add_form(cases, texts, pattern, widths[form], *type, rows[i].lane);
        }
    }
    check((const Case *)cases->data, cases->len);
}

TEST(irregular_arithmetic)
{
    static const Case cases[] = {
        {"rcpss %xmm0,%xmm1", {SP(1)}},
        {"rsqrtps %xmm0,%xmm1", {PS(4, 128)}},
        {"vrcpps %ymm0,%ymm1", {PS(8, 256)}},
        {"vdpps $0xff,%ymm0,%ymm1,%ymm2", {PS(16, 256)}},
        {"vaddpd (%rax){1to8},%zmm1,%zmm2", {PD(8, 512), LOAD(8)}},
        {"vmulps (%rax){1to8},%ymm1,%ymm2", {PS(8, 256), LOAD(4)}},
        {"vfmadd231pd (%rax),%zmm1,%zmm2{%k1}{z}", {PD(16, 512), LOAD(64)}},
        {"vaddpd {rn-sae},%zmm0,%zmm1,%zmm2", {PD(8, 512)}},
        {"vmaxps {sae},%zmm0,%zmm1,%zmm2", {PS(16, 512)}},
        {"vaddsd {rz-sae},%xmm0,%xmm1,%xmm2", {DP(1)}},
        {"vaddpd %xmm17,%xmm1,%xmm2", {PD(2, 128)}},
        {"vfmaddpd (%rax),%ymm1,%ymm2,%ymm3", {PD(8, 256), LOAD(32)}},
        {"v4fmaddps (%rax),%zmm4,%zmm1", {PS(128, 512), LOAD(16)}},
        {"v4fnmaddss (%rax),%xmm4,%xmm1", {SP(8), LOAD(16)}},
        {"vfmadd231ph %zmm0,%zmm1,%zmm2", {BITS(512)}},
        {"vdivsh %xmm0,%xmm1,%xmm2", {.divisions = 1}},
        {"vfmaddcph %ymm0,%ymm1,%ymm2", {BITS(256)}},
        {"vdpbf16ps %zmm0,%zmm1,%zmm2", {BITS(512)}},
        {"fadd %st(1),%st", {DP(1)}},
        {"faddp", {DP(1)}},
        {"fsubrp", {DP(1)}},
        {"fmuls (%rax)", {DP(1), LOAD(4)}},
        {"fisubrl (%rax)", {DP(1), LOAD(4)}},
        {"fdivrl (%rax)", {DP(1), LOAD(8), .divisions = 1}},
        {"fsqrt", {DP(1), .square_roots = 1}},
        {"idivq (%rax)", {LOAD(8), .divisions = 1}},
        {"pminsd %xmm0,%xmm1", {BITS(128)}},
        {"paddw %mm0,%mm1", {BITS(64)}},
        {"paddq %mm0,%mm1", {BITS(64)}},
        {"pabsw %mm0,%mm1", {BITS(64)}},
        {"vpmulld %ymm0,%ymm1,%ymm2", {BITS(256)}},
        {"vpcmpeqb %zmm0,%zmm1,%k1", {BITS(512)}},
    };

    check(cases, G_N_ELEMENTS(cases));
}

TEST(what_is_no_work)
{
    static const Case cases[] = {
        {"xorps %xmm0,%xmm0"},
        {"andpd %xmm0,%xmm1"},
        {"vmovapd %ymm0,%ymm1"},
        {"pcmpeqd %xmm1,%xmm1"},
        {"vpcmpeqd %ymm1,%ymm1,%ymm0"},
        {"psrldq $8,%xmm0"},
        {"vexpandpd %zmm0,%zmm1"},
        {"ucomisd %xmm0,%xmm1"},
        {"cvtsi2sd %eax,%xmm0"},
        {"cvtps2pd %xmm0,%xmm1"},
        {"fchs"},
        {"fsin"},
        {"fxch"},
        {"imul %eax,%ebx"},
        {"lea 8(%rax,%rbx),%rcx"},
        {"nopw 0(%rax,%rax)"},
        {"prefetcht0 (%rax)"},
        {"prefetchw (%rax)"},
        {"clflush (%rax)"},
        {"clwb (%rax)"},
        {"vgatherpf0dpd (%rax,%ymm0,8){%k1}"},
        {"endbr64"},
        {"jmp *%rax"},
    };

    check(cases, G_N_ELEMENTS(cases));
}

TEST(loads_and_stores)
{
    static const Case cases[] = {
        {"movsd (%rax),%xmm0", {LOAD(8)}},
        {"movss %xmm0,(%rax)", {STORE(4)}},
        {"movhpd %xmm0,(%rax)", {STORE(8)}},
        {"movzbl 1(%rip),%eax", {LOAD(1)}},
        {"movabs 0x1122334455,%eax", {LOAD(4)}},
        {"addl $1,(%rax)", {LOAD(4), STORE(4)}},
        {"cmpw $1,(%rax)", {LOAD(2)}},
        {"cmove (%rax),%rbx", {LOAD(8)}},
        {"vmovntpd %ymm0,(%rax)", {STORE(32)}},
        {"vmovupd %zmm0,(%rax){%k1}", {STORE(64)}},
        {"vmaskmovpd %ymm0,%ymm1,(%rax)", {STORE(32)}},
        {"maskmovdqu %xmm0,%xmm1", {STORE(16)}},
        {"vbroadcastsd (%rax),%zmm0", {LOAD(8)}},
        {"vextractf128 $1,%ymm0,(%rax)", {STORE(16)}},
        {"fstpt (%rax)", {STORE(10)}},
        {"push %rbx", {STORE(8)}},
        {"push (%rbx)", {LOAD(8), STORE(8)}},
        {"pop %rbx", {LOAD(8)}},
        {"call *%rax", {STORE(8), .calls = 1}},
        {"call *(%rax)", {LOAD(8), STORE(8), .calls = 1}},
        {"ret", {LOAD(8)}},
        {"rep movsq", {LOAD(8), STORE(8), .repeats = 1}},
        {"rep stosb", {STORE(1), .repeats = 1}},
        {"vgatherdpd %ymm0,(%rax,%xmm1,8),%ymm2", {LOAD(32), .gathers = 1}},
        {"vgatherqps %xmm0,(%rax,%ymm1,4),%xmm2", {LOAD(16), .gathers = 1}},
        {"vpgatherqd %xmm0,(%rax,%xmm1,4),%xmm2", {LOAD(8), .gathers = 1}},
        {"vgatherdps (%rax,%zmm1,4),%zmm2{%k1}", {LOAD(64), .gathers = 1}},
        {"vscatterdpd %zmm2,(%rax,%ymm1,8){%k1}", {STORE(64), .gathers = 1}},
        {"vpscatterqd %ymm2,(%rax,%zmm1,4){%k1}", {STORE(32), .gathers = 1}},
    };

    check(cases, G_N_ELEMENTS(cases));
}

TEST(bytes_that_are_no_instruction)
{
    static const uint8_t bytes[] = {0x06, 0x90, 0x0f}; /* invalid, nop, cut short */
    Block block = {0, sizeof bytes, bytes};

    assert_int_equal(work_of_block(&block).instructions, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_in_every_type_and_width),
        cmocka_unit_test(irregular_arithmetic),
        cmocka_unit_test(what_is_no_work),
        cmocka_unit_test(loads_and_stores),
        cmocka_unit_test(bytes_that_are_no_instruction),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

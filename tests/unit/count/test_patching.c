/* Patches and refusals, in assembly that says where they belong. */
#include "binary/elf/image.h"
#include "binary/workshop.h"
#include "count/hazards.h"
#include "count/ledger.h"
#include "count/patching.h"
#include "format/plan.h"
#include "unit.h"

#define ADD " addsd %xmm1, %xmm0;" /* four bytes */
#define LONG " mov $1, %eax;"      /* five */
#define CALL " call other;"

typedef struct {
    const char *name;
    const char *code;      /* of the function f. A patch belongs at each label that begins with "patch" */
    Refusal refusal;       /* or else there is none */
    const char *elsewhere; /* of the function other */
    bool is_fixed;
} Case;

static const Case cases[] = {
    {"a long instruction is preferred", "push %rbx; patch:" LONG ADD "pop %rbx; ret"},
    {"short ones will do", "patch:" ADD "ret"},
    {"endbr64 stays", "endbr64; patch:" ADD "ret"},
    {"a return is a way in", "push %rbx;" CALL "patch:" ADD "pop %rbx; ret"},
    {"so it is after a callee that seems to stop", CALL "patch:" ADD "ret", .elsewhere = "ud2"},
    {"and in the code that only that leads to",
     "patch1: {disp32} jmp 2f; 1: call *%rbx; patch2:" ADD "ret; 2:" CALL "patch3: {disp32} jmp 1b",
     .elsewhere = "ud2"},
    {"a call is never covered", ADD CALL "ret", REFUSAL_NO_ROOM},
    {"in a loop the patch is at the return",
     "patch1:" LONG "1:" CALL "patch2: mov (%rbx), %ecx;" LONG ADD "jnz 1b; ret"},
    {"a target of the copy alone may be covered", "patch1:" LONG "jz 1f;" CALL "patch2:" ADD "1:" ADD "ret"},
    {"one of the original may not", "jz 1f;" CALL ADD "1:" ADD "ret", REFUSAL_NO_ROOM},
    {"nor one of dead code", ADD "1:" ADD "ret; jmp 1b", REFUSAL_NO_ROOM},
    {"padding gives room", "patch: faddp; ret"},
    {"unless it is entered", "faddp; ret; 9:", REFUSAL_NO_ROOM, "jmp 9b"},
    {"another function jumps in", "patch1:" LONG "patch2:" ADD "ret", .elsewhere = "jmp patch2"},
    {"where the graph does not reach", "ret; patch:" ADD "ret", .elsewhere = "jmp patch"},
    {"or into an instruction", LONG ADD "ret", REFUSAL_UNKNOWN_ENTRANCE, "jmp f + 1"},
    {"code takes an address", "patch1:" LONG "patch2:" ADD "ret", .elsewhere = "lea patch2(%rip), %rax; ret"},
    {"as a constant", "patch1:" LONG "patch2:" ADD "ret", .elsewhere = "mov $patch2, %eax; ret",
     .is_fixed = true},
    {"a relocation does", "patch1:" LONG "patch2:" ADD "ret; .data; .quad patch2; .text"},
    {"from a symbol", ".globl f; patch1:" LONG "patch2:" ADD "ret; .data; .quad f + 5; .text"},
    {"a word of data does", "patch1:" LONG "patch2:" ADD "ret; .data; .balign 8; .quad patch2; .text",
     .is_fixed = true},
    {"another function's table does", "patch1:" LONG "patch2:" ADD "ret",
     .elsewhere = "lea 1f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax;"
                  ".section .rodata; 1: .long patch2 - 1b; .text"},
    {"crowded cases are left to the copy",
     "patch: cmp $2, %edi; ja 4f; lea 5f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax;"
     "1:" ADD "2:" ADD "3:" ADD "4: ret; .section .rodata; 5: .long 1b - 5b, 2b - 5b, 3b - 5b; .text"},
    {"unless their table has no known end",
     "lea 5f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax;"
     "1:" ADD "2:" ADD "3:" ADD "ret; .section .rodata; 5: .long 1b - 5b, 2b - 5b, 3b - 5b; .text",
     REFUSAL_NO_ROOM},
    {"an instruction is newer than the decoder", LONG ".byte 0xc4, 0xe2, 0x77, 0x50, 0xc2; ret",
     REFUSAL_UNKNOWN_INSTRUCTION},
    {"a computed goto", "patch1: lea patch2(%rip), %rax; jmp *%rax; patch2:" ADD "ret"},
    {"a computed jump", "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1:" ADD "ret",
     REFUSAL_UNRESOLVED_JUMP},
    {"nothing leads to the arithmetic", LONG "ret;" ADD "ret", REFUSAL_UNKNOWN_ENTRANCE},
    {"data hides it", "jmp 1f; .byte 0x48, 0xb8; 1:" ADD LONG "ret", REFUSAL_UNRESOLVED_JUMP},
    {"a constant is read", "addsd 1f(%rip), %xmm0; ret; 1: .quad 0x5050505050505050", REFUSAL_NOT_CODE},
    {"a table's address is taken", "lea 1f(%rip), %rax;" ADD "ret; 1:" LONG, REFUSAL_NOT_CODE},
    {"and passes for a label", "lea 1f(%rip), %rax;" ADD "jmp *%rdi; 1:" LONG, REFUSAL_NOT_CODE},
    {"bytes are no instruction", LONG ADD "ret; .byte 6, 7; ret", REFUSAL_NOT_CODE},
};

static Binary *assemble(const char *text, bool is_fixed)
{
    workshop_write("case.s", text);
    workshop_run("as case.s -o case.o && ld %s case.o -o case && strip case -o stripped",
                 is_fixed ? "-e 0" : "-shared");
    return workshop_open("stripped", NULL);
}

static Binary *assemble_case(const Case *c)
{
    g_autofree char *text = g_strdup_printf("f: .cfi_startproc; %s; .cfi_endproc; .balign 64\n"
                                            "other: .cfi_startproc; %s; .cfi_endproc\n",
                                            c->code, c->elsewhere ? c->elsewhere : "ret");

    return assemble(text, c->is_fixed);
}

/* Of the file's one function with arithmetic. */
static Patching *patching_of(Binary *binary)
{
    g_autoptr(Entrances) entrances = entrances_new(binary);
    const GArray *arithmetic = entrances->arithmetic;

    assert_int_equal(arithmetic->len, 1);

    const BinaryFunction *function = binary_function_at(binary, g_array_index(arithmetic, uint64_t, 0));
    g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);
    return patching_new(binary, entrances, graph);
}

static bool is_at_the_labels(const GArray *patches)
{
    g_auto(GStrv) labels = workshop_lines("nm -n case | grep ' patch'");

    for (unsigned i = 0; i < patches->len; i++)
        if (!labels[i] || g_ascii_strtoull(labels[i], NULL, 16) != g_array_index(patches, uint64_t, i))
            return false;
    return !labels[patches->len];
}

TEST(patches_and_refusals_are_as_the_assembly_says)
{
    for (const Case *c = cases; c < cases + G_N_ELEMENTS(cases); c++) {
        g_autoptr(Binary) binary = assemble_case(c);
        g_autoptr(Patching) patching = patching_of(binary);

        if (patching->refusal != c->refusal || (!c->refusal && !is_at_the_labels(patching->patches)))
            fail_msg("%s: %s, with %u patches", c->name, refusal_reason(patching->refusal),
                     patching->patches->len);
    }
}

TEST(a_table_between_functions_is_not_patched_though_it_reads_like_one)
{
    g_autoptr(Binary) binary =
        assemble(".cfi_startproc; lea 1f(%rip), %rax; ret; .cfi_endproc; 1:" LONG ADD "ret\n", false);
    g_autoptr(Patching) patching = patching_of(binary);

    assert_int_equal(patching->refusal, REFUSAL_NOT_CODE);
}

static bool sees_gs(const char *code)
{
    g_autoptr(Binary) binary = assemble_case(&(Case){.code = code});
    g_autoptr(Entrances) entrances = entrances_new(binary);

    return entrances->saw_counter_base;
}

TEST(gs_is_seen_in_code_and_not_in_text)
{
    assert_true(sees_gs("mov %gs:8, %rax; ret"));
    assert_true(sees_gs("wrgsbase %rdi; ret"));
    assert_false(sees_gs("mov %fs:8, %rax; wrfsbase %rdi; ret"));
    assert_false(sees_gs("ret; .ascii \"e e e e e e e e \""));
}

static bool has_hazard(const char *code)
{
    g_autoptr(Binary) binary = assemble_case(&(Case){.code = code});
    g_autoptr(Entrances) entrances = entrances_new(binary);
    g_auto(Hazards) hazards = hazards_find(binary, entrances);

    return hazards.to_process;
}

TEST(system_calls_are_judged_by_the_numbers_that_reach_them)
{
    assert_true(has_hazard("mov $56, %eax; syscall; ret"));
    assert_true(has_hazard("mov $435, %rax; mov %rcx, %r10; mov $88, %esi; syscall; ret"));
    assert_true(has_hazard("mov $1, %eax; test %edi, %edi; jz 1f; mov $13, %eax; 1: syscall; ret"));
    assert_true(has_hazard("mov %rdi, %rax; syscall; ret"));
    assert_true(has_hazard("mov $9, %eax; mov $7, %edx; syscall; ret"));
    assert_false(has_hazard("mov $9, %eax; mov $3, %edx; syscall; ret"));
    assert_false(has_hazard("mov $202, %r9d; 1: mov %r9, %rax; syscall; test %eax, %eax; jnz 1b; ret"));
    assert_false(has_hazard("mov $56, %eax; mov %eax, %edx; mov $1, %eax; syscall; ret"));
    assert_false(has_hazard("mov $56, %eax; ret; syscall; ret"));
}

static void assert_nothing_inside(const GArray *patches, const GArray *addresses)
{
    for (unsigned i = 0; i < patches->len; i++)
        for (unsigned j = 0; j < addresses->len; j++)
            assert_not_in_range(g_array_index(addresses, uint64_t, j) - g_array_index(patches, uint64_t, i),
                                1, PLAN_JUMP_SIZE - 1);
}

/* Checks the patches of each function with arithmetic, and returns how many were refused. */
static unsigned count_refusals(const char *path)
{
    g_autoptr(Binary) binary = workshop_open(path, NULL);
    g_autoptr(Entrances) entrances = entrances_new(binary);
    const GArray *arithmetic = entrances->arithmetic;
    unsigned refusals = 0;

    assert_true(arithmetic->len > 200);
    for (unsigned i = 0; i < arithmetic->len; i++) {
        const BinaryFunction *function = binary_function_at(binary, g_array_index(arithmetic, uint64_t, i));
        g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);
        g_autoptr(Patching) patching = patching_new(binary, entrances, graph);

        assert_nothing_inside(patching->patches, patching->patches);
        assert_nothing_inside(patching->patches, patching->ways_in);
        refusals += patching->refusal != REFUSAL_NONE;
    }
    return refusals;
}

TEST(all_arithmetic_in_libm_can_be_patched)
{
    assert_int_equal(count_refusals(LIBRARIES "libm.so.6"), 0);
}

TEST(damaged_code_is_refused_or_patched_soundly)
{
    enum { ROUNDS = 10, CHANGES = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *bytes = NULL;
    g_autoptr(Image) image = image_open(LIBRARIES "libm.so.6", NULL);
    GElf_Shdr text;
    size_t size;

    assert_non_null(image_section_named(image, ".text", &text));
    assert_true(g_file_get_contents(LIBRARIES "libm.so.6", &bytes, &size, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CHANGES; i++)
            bytes[text.sh_offset + g_rand_int(random) % text.sh_size] = (char)g_rand_int(random);
        assert_true(g_file_set_contents("damaged", bytes, (gssize)size, NULL));
        assert_true(count_refusals("damaged") > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patches_and_refusals_are_as_the_assembly_says),
        cmocka_unit_test(a_table_between_functions_is_not_patched_though_it_reads_like_one),
        cmocka_unit_test(gs_is_seen_in_code_and_not_in_text),
        cmocka_unit_test(system_calls_are_judged_by_the_numbers_that_reach_them),
        cmocka_unit_test(all_arithmetic_in_libm_can_be_patched),
        cmocka_unit_test(damaged_code_is_refused_or_patched_soundly),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

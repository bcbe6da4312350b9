/* Proven unwind rules, against those that a compiler wrote and against assembly that is meant to mislead. */
#include "unit.h"

#include "binary/instruction.h"
#include "binary/private.h"
#include "binary/workshop.h"
#include "count/synthesize_cfi.h"
#include "unwind/unwind.h"

static GArray *prove(Binary *binary, const Entrances *entrances, const BinaryFunction *function)
{
    g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);

    return synthesize_cfi(graph, entrances);
}

static const PlanRule *rule_at(const GArray *rules, uint64_t address)
{
    return rules ? plan_rule_at((const PlanRule *)rules->data, rules->len, address) : NULL;
}

/* ---- A compiler's rules ---- */

typedef struct {
    unsigned described, proven, same_base, slots;
} Tally;

/* A value may be in two places: the frame's address in %rsp and %rbp, and a register in itself and its slot.
 */
static void compare(const PlanRule *ours, const UnwindRule *theirs, uint64_t address, Tally *tally)
{
    tally->proven++;
    if (ours->cfa_register == theirs->cfa_register) {
        tally->same_base++;
        if (ours->cfa_offset != theirs->cfa_offset)
            fail_msg("at %#lx, the frame is at %d and not %d", address, theirs->cfa_offset, ours->cfa_offset);
    } else if (ours->cfa_register != UNWIND_SP && theirs->cfa_register == UNWIND_SP) {
        fail_msg("at %#lx, the height of %%rsp is known", address);
    }
    for (int i = 0; i < PLAN_SAVED_COUNT; i++) {
        tally->slots += ours->saved[i] != 0;
        if (ours->saved[i] && ours->saved[i] != theirs->saved[i])
            fail_msg("at %#lx, register %d is in slot %d and not %d", address, unwind_callee_saved[i],
                     theirs->saved[i], ours->saved[i]);
    }
}

static void compare_function(Binary *binary, const Entrances *entrances, const BinaryFunction *function,
                             Tally *tally)
{
    g_autoptr(GArray) rules = prove(binary, entrances, function);
    Code code = image_code_between(binary->image, function->address, span_end(function));

    for (Instruction instruction; instruction_next(&code, &instruction);) {
        if (instruction.kind == INSTRUCTION_PADDING)
            continue;

        const UnwindRule theirs = unwind_rule_find(&binary->image->unwind, instruction.address);
        const PlanRule *ours = rule_at(rules, instruction.address);

        tally->described += theirs.kind == UNWIND_RULE_OFFSET;
        if (ours && theirs.kind == UNWIND_RULE_OFFSET)
            compare(ours, &theirs, instruction.address, tally);
    }
}

static void compare_library(const char *path)
{
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_autoptr(Entrances) entrances = entrances_new(binary);
    Tally tally = {0};

    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
        compare_function(binary, entrances, function, &tally);
    print_message("%s: %u instructions, %u proven, %u from the same register, %u slots\n", path,
                  tally.described, tally.proven, tally.same_base, tally.slots);
    assert_true(tally.described > 50000);
    assert_true(tally.same_base > tally.described / 2);
    assert_true(tally.slots > tally.described / 2);
}

TEST(rules_agree_with_the_compilers)
{
    compare_library(LIBRARIES "libglib-2.0.so.0");
    compare_library(LIBRARIES "libsqlite3.so.0");
}

/* ---- Assembly ---- */

typedef struct {
    const char *name, *code;
    const char *rule; /* at the label "here": DWARF's register, its offset, and the slots of %rbx and %rbp */
    const char *elsewhere;
} Case;

#define HERE "here: nop;"
#define NONE "none"

static const Case cases[] = {
    {"a leaf", HERE "ret", "7+8 0 0"},
    {"pushes", "push %rbp; push %rbx; xor %ebx, %ebx; inc %bp;" HERE "pop %rbx; pop %rbp; ret", "7+24 -3 -2"},
    {"realigned",
     "lea -16(%rsp), %rsp; mov %rbx, (%rsp); mov %rsp, %rbx; and $-64, %rsp;" HERE
     "mov %rbx, %rsp; mov (%rsp), %rbx; add $16, %rsp; ret",
     "3+24 -3 0"},
    {"a frame pointer", "push %rbp; mov %rsp, %rbp; sub %rdi, %rsp;" HERE "leave; ret", "6+16 0 -2"},
    {"a loop that pushes", "mov %rsp, %rdx; 1: push %rax;" HERE "loop 1b; mov %rdx, %rsp; ret", "1+8 0 0"},
    {"the red zone", "mov %rbx, -8(%rsp); mov %rdi, %rbx;" HERE "mov -8(%rsp), %rbx; ret", "7+8 -2 0"},
    {"below the red zone", "jz 1f; mov %rbx, -136(%rsp); inc %rbx;" HERE "ud2; 1: ret", NONE},
    {"a call overwrites the red zone", "jz 1f; mov %rbx, -8(%rsp); inc %rbx; call other;" HERE "ud2; 1: ret",
     NONE},
    {"a callee may change the base", "jz 1f; mov %rsp, %rdx; and $-64, %rsp; here: call other; ud2; 1: ret",
     NONE},
    {"the base is %rax", "mov %rsp, %rax; and $-64, %rsp;" HERE "mov %rax, %rsp; ret", NONE},
    {"paths disagree", "jz 2f; jc 1f; push %rax; 1:" HERE "ud2; 2: ret", NONE},
    {"a register is lost", "jz 1f; cpuid;" HERE "ud2; 1: ret", NONE},
    {"a slot is overwritten", "jz 1f; push %rbx; inc %rbx; movups %xmm0, -12(%rsp);" HERE "ud2; 1: ret",
     NONE},
    {"the return address is overwritten", "jz 1f; mov %rdi, (%rsp);" HERE "ret; 1: ret", NONE},
    {"another stack", "jz 1f; mov (%rdi), %rsp;" HERE "ret; 1: ret", NONE},
    {"a system call", "jz 1f; syscall;" HERE "ret; 1: ret", NONE},
    {"it never returns", HERE "call other; hlt", NONE},
    {"it ends another function", HERE "jz 1f; pop %rbx; ret; 1: ret", NONE},
    {"it returns to what it pushed", HERE "jz 1f; push %rdi; ret; 1: ret", NONE},
    {"another function jumps in", "jz 1f;" HERE "ret; 1: ret", NONE, "push %rax; jmp here"},
    {"it calls into itself", "jz 1f; push %rax; call here; pop %rax;" HERE "ret; 1: ret", NONE},
};

static char *describe(const Case *c)
{
    g_autofree char *text =
        g_strdup_printf(".globl f; .type f, @function; f: %s; .size f, . - f; .balign 64\n"
                        ".type other, @function; other: %s; .size other, . - other\n",
                        c->code, c->elsewhere ? c->elsewhere : "ret");

    workshop_write("case.s", text);
    workshop_run("as case.s -o case.o && ld -shared case.o -o case && strip case -o stripped");

    g_autoptr(Binary) binary = workshop_open("stripped", NULL);
    g_autoptr(Entrances) entrances = entrances_new(binary);
    const uint64_t here = workshop_address("case", "here");
    g_autoptr(GArray) rules = prove(binary, entrances, binary_function_at(binary, here));
    const PlanRule *rule = rule_at(rules, here);

    return rule ? g_strdup_printf("%s: %d+%d %d %d", c->name, rule->cfa_register, rule->cfa_offset,
                                  rule->saved[0], rule->saved[1])
                : g_strdup_printf("%s: " NONE, c->name);
}

TEST(only_what_is_proven_has_a_rule)
{
    for (const Case *c = cases; c < cases + G_N_ELEMENTS(cases); c++) {
        g_autofree char *found = describe(c), *expected = g_strdup_printf("%s: %s", c->name, c->rule);

        assert_string_equal(found, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_agree_with_the_compilers),
        cmocka_unit_test(only_what_is_proven_has_a_rule),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

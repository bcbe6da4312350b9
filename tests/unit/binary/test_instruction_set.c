/* Code is read by the instruction set of its file; and what that of x86-64 says of a loop's data flow. */
#include "binary/instruction_set.h"
#include "binary/loops/loop_facts.h"
#include "binary/private.h"
#include "unit.h"
#include "workshop.h"

static Binary *assemble(const char *code)
{
    g_autofree char *text = g_strdup_printf(".globl f; .type f, @function; f: %s; .size f, . - f\n", code);

    workshop_write("f.s", text);
    workshop_run("cc -shared -nostdlib f.s -o f.so");
    return workshop_open("f.so", "");
}

static FlowGraph *graph_of(Binary *binary)
{
    return flow_graph_new(binary, binary_function_at(binary, workshop_address("f.so", "f")));
}

/* A made-up architecture. Its instructions are an opcode and a distance, and no opcode is one of x86-64. */
enum { TOY_SIZE = 2, TOY_ADD = 0x06, TOY_BRANCH = 0x07, TOY_RETURN = 0x0e };

static uint64_t toy_decode(const Code *code, Instruction *instruction)
{
    *instruction = (Instruction){code->address, code->address + TOY_SIZE, INSTRUCTION_OTHER};
    if (code->bytes[0] == TOY_RETURN)
        instruction->kind = INSTRUCTION_RETURN;
    if (code->bytes[0] == TOY_BRANCH) {
        instruction->kind = INSTRUCTION_BRANCH;
        instruction->target = code->address + (uint64_t)(int8_t)code->bytes[1];
    }
    return TOY_SIZE;
}

static const Work *toy_take_work(const Block *block, uint64_t *address)
{
    static const Work ADD = {.instructions = 1, .dp_flops = 1}, OTHER = {.instructions = 1};
    const uint8_t opcode = block->bytes[*address - block->address];

    *address += TOY_SIZE;
    return opcode == TOY_ADD ? &ADD : &OTHER;
}

TEST(loops_are_found_by_the_instruction_set_of_the_file)
{
    static const InstructionSet TOY = {TOY_SIZE, .decode = toy_decode, .take_work = toy_take_work};
    g_autoptr(Binary) binary = assemble(".byte 6, 0,  6, 0,  6, 0,  7, -4,  14, 0");

    assert_string_equal(binary_architecture(binary), "x86-64");
    binary->image->isa = &TOY;
    for (unsigned i = 0; i < binary->image->code->len; i++)
        g_array_index(binary->image->code, Code, i).isa = &TOY;

    g_autoptr(FlowGraph) graph = graph_of(binary);
    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree Work *works = loops_work(graph, forest);

    assert_int_equal(graph->block_count, 3);
    assert_int_equal(forest->loop_count, 1);
    assert_int_equal(works[0].instructions, 3);
    assert_int_equal(works[0].dp_flops, 2);
}

TEST(an_unknown_architecture_has_no_descriptor)
{
    assert_ptr_equal(architecture_of_elf(EM_X86_64), architecture_named("x86-64"));
    assert_non_null(architecture_of_elf(EM_X86_64));
    assert_null(architecture_of_elf(EM_VAX));
    assert_null(architecture_named("VAX"));
    assert_null(architecture_named(NULL));
}

static LoopDataFlow flow_of(const char *prologue, const char *body)
{
    g_autofree char *code =
        g_strdup_printf("%s; 1: %s; dec %%ecx; jne 1b; addsd %%xmm0,%%xmm1; ret", prologue, body);
    g_autoptr(Binary) binary = assemble(code);
    g_autoptr(FlowGraph) graph = graph_of(binary);
    g_autoptr(LoopForest) forest = loop_forest_new(graph);
    g_autofree LoopDataFlow *flow = loops_data_flow(graph, forest);

    assert_int_equal(forest->loop_count, 1);
    return *flow;
}

static void check_flow(const char *body, LoopDataFlow expected)
{
    const LoopDataFlow flow = flow_of("nop", body);

    assert_int_equal(flow.fused, expected.fused);
    assert_int_equal(flow.additions, expected.additions);
    assert_int_equal(flow.chain, expected.chain);
    assert_int_equal(flow.indirect, expected.indirect);
    assert_int_equal(flow.pauses, expected.pauses);
    assert_int_equal(flow.is_legacy, expected.is_legacy);
}

TEST(a_sum_is_a_register_that_is_only_added_to)
{
    check_flow("movsd (%rsi),%xmm0; addsd (%rdx),%xmm0; movsd %xmm0,(%rdi)",
               (LoopDataFlow){.is_legacy = true});
    check_flow("addsd (%rsi),%xmm1; subsd 8(%rsi),%xmm1; addpd %xmm0,%xmm2; ucomisd %xmm3,%xmm1",
               (LoopDataFlow){.additions = 3, .chain = 2, .is_legacy = true});
    check_flow("vaddpd %ymm0,%ymm1,%ymm1; vaddpd %ymm0,%ymm1,%ymm2; mulsd %xmm4,%xmm5",
               (LoopDataFlow){.additions = 1, .chain = 1});
    check_flow("vfmadd231pd %zmm0,%zmm1,%zmm31; vfnmadd213sd %xmm0,%xmm1,%xmm3",
               (LoopDataFlow){.fused = 2, .additions = 1, .chain = 1});
}

TEST(an_access_is_indirect_if_the_loop_loads_its_index)
{
    const LoopDataFlow direct = {0}, indirect = {.indirect = 1};

    check_flow("mov (%rsi,%rax,8),%rdx; shl $3,%rdx; vmovsd (%rbx,%rdx),%xmm0", indirect);
    check_flow("movslq (%rsi),%rdx; vmovsd (%rbx,%rdx,8),%xmm0", indirect);
    check_flow("mov 16(%rbx),%rsi; vmovsd (%rsi,%rax,8),%xmm0", direct);
    check_flow("mov -4(%rbp),%edx; mov 4(%rsp),%eax; vmovsd (%rax,%rdx,8),%xmm0", direct);
    check_flow("mov (%rsi),%edx; mov %rax,%rdx; vmovsd (%rbx,%rdx,8),%xmm0", direct);
}

TEST(a_spinning_loop_pauses)
{
    check_flow("pause", (LoopDataFlow){.pauses = true});
}

TEST(conversions_are_no_arithmetic)
{
    const LoopDataFlow flow =
        flow_of("nop", "cvtsi2sd %eax,%xmm0; vcvtps2pd %xmm1,%ymm1; cvttsd2si %xmm0,%edx; cltq;"
                       "vfmadd231pd %ymm0,%ymm1,%ymm2; mulsd %xmm3,%xmm4; add $1,%rax");

    assert_int_equal(flow.conversions, 3);
    assert_int_equal(flow.arithmetic, 2);
    assert_int_equal(flow.fused, 1);
}

TEST(spills_are_fixed_slots_of_the_stack)
{
    const char *body = "movsd %xmm0,8(%rsp); addsd 16(%rsp),%xmm1; incl 4(%rsp); lea 8(%rsp),%rax;"
                       "mov (%rsp,%rcx,8),%rdx; mov %rdx,-8(%rbp)";

    assert_int_equal(flow_of("nop", body).spills, 2);
    assert_int_equal(flow_of("nop", body).reloads, 2);
    assert_int_equal(flow_of("push %rbp; xor %eax,%eax; mov %rsp,%rbp", body).spills, 3);
    assert_int_equal(flow_of("push %rbp; sub $64,%rsp; mov %rsp,%rbp", body).spills, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_found_by_the_instruction_set_of_the_file),
        cmocka_unit_test(an_unknown_architecture_has_no_descriptor),
        cmocka_unit_test(a_sum_is_a_register_that_is_only_added_to),
        cmocka_unit_test(an_access_is_indirect_if_the_loop_loads_its_index),
        cmocka_unit_test(a_spinning_loop_pauses),
        cmocka_unit_test(conversions_are_no_arithmetic),
        cmocka_unit_test(spills_are_fixed_slots_of_the_stack),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

/* Flow graphs of code whose shape is known from its source. */
#include <elf.h>

#include "binary/flow/flow.h"
#include "unit.h"
#include "workshop.h"

static const char *const builds[] = {
    "g++ -O0",
    "g++ -O2",
    "g++ -O3 -fPIC -shared -fno-plt -fcf-protection",
    "g++ -O0 -fno-pie -no-pie",
    "g++ -O2 -fno-pie -no-pie",
    "clang++ -O0",
    "clang++ -O2",
    "clang++ -O2 -fno-pie -no-pie",
};

static int build_all(void **state)
{
    int status = workshop_enter(state);

    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
        workshop_run("%s %s/flow.cpp -o %zu && strip %zu -o %zu.stripped", builds[i], TEST_PROGRAMS, i, i, i);
    return status;
}

static FlowGraph *graph_of(Binary *binary, const char *path, const char *name)
{
    return flow_graph_new(binary, binary_function_at(binary, workshop_address(path, name)));
}

static int count_endings(const FlowGraph *graph, BlockEnd ending)
{
    int count = 0;

    for (int i = 0; i < graph->block_count; i++)
        count += graph->blocks[i].ending == ending;
    return count;
}

/* Runs CHECK on a function in every build, stripped. */
static void check_builds(const char *name, bool (*check)(const FlowGraph *, int), int expected)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *path = g_strdup_printf("%zu", i), *stripped = g_strdup_printf("%zu.stripped", i);
        g_autoptr(Binary) binary = workshop_open(stripped, NULL);
        g_autoptr(FlowGraph) graph = graph_of(binary, path, name);

        if (graph->unresolved_jumps > 0 || !check(graph, expected))
            fail_msg("%s by %s: %d unresolved", name, builds[i], graph->unresolved_jumps);
    }
}

static bool has_cases(const FlowGraph *graph, int cases)
{
    for (int i = 0; i < graph->block_count; i++)
        if (graph->blocks[i].ending == BLOCK_SWITCHES && graph->blocks[i].successor_count != cases)
            return false;
    return count_endings(graph, BLOCK_SWITCHES) > 0;
}

static bool leaves_only(const FlowGraph *graph, int blocks)
{
    return graph->block_count == blocks && count_endings(graph, BLOCK_LEAVES) == blocks;
}

static bool has_pads(const FlowGraph *graph, int least)
{
    for (int i = 0; i < graph->block_count; i++)
        least -= graph->blocks[i].is_landing_pad;
    return least <= 0 && !graph->blocks[graph->entry].is_landing_pad;
}

TEST(a_switch_leads_to_its_cases)
{
    check_builds("checked", has_cases, 6);
    check_builds("hoisted", has_cases, 6);
    check_builds("masked", has_cases, 8);
}

TEST(a_computed_goto_leads_to_its_labels)
{
    check_builds("threaded", has_cases, 3);
}

TEST(a_jump_to_a_function_pointer_is_a_tail_call)
{
    check_builds("forwards", leaves_only, 1);
}

TEST(a_handler_has_a_landing_pad)
{
    check_builds("catches", has_pads, 1);
}

TEST(a_table_without_a_bound_ends_with_its_cases)
{
    g_autoptr(Binary) binary = workshop_open("1.stripped", NULL);
    g_autoptr(FlowGraph) graph = graph_of(binary, "1", "unchecked");

    assert_true(has_cases(graph, 6));
}

TEST(a_cold_part_belongs_to_its_function)
{
    static const char *const paths[] = {"1", "1.stripped"};
    uint64_t cold = workshop_address("1", "splits.cold");

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(Binary) binary = workshop_open(paths[i], NULL);
        g_autoptr(FlowGraph) graph = graph_of(binary, "1", "splits");

        assert_ptr_equal(binary_function_at(binary, cold), graph->function);
        assert_int_not_equal(flow_block_at(graph, cold), NO_BLOCK);
        for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
            assert_int_not_equal(function->address, cold);
    }
}

TEST(the_cold_parts_of_stripped_libc_are_those_that_its_debug_symbols_name)
{
    g_autoptr(Binary) stripped = workshop_open(LIBRARIES "libc.so.6", "");
    g_autoptr(Binary) named = workshop_open(LIBRARIES "libc.so.6", NULL);
    int parts = 0, found = 0;

    for (const BinaryFunction *function = NULL; (function = binary_next_function(named, function));) {
        const BinaryFunction *truth = binary_cold_part(named, function);
        const BinaryFunction *part =
            binary_cold_part(stripped, binary_function_at(stripped, function->address));

        parts += truth != NULL;
        found += part != NULL;
        if (part && (!truth || truth->address != part->address))
            fail_msg("%s has no such cold part", function->symbol);
    }
    print_message("%d of %d cold parts\n", found, parts);
    assert_true(parts > 50);
    assert_in_range(found, parts * 9 / 10, parts);
}

TEST(assembly_ends_its_blocks_as_written)
{
    static const struct {
        const char *code;
        BlockEnd first;
        int blocks;
    } cases[] = {
        {"call abort@PLT; ret", BLOCK_STOPS, 2},
        {"call dies; ret", BLOCK_STOPS, 2},
        {"call puts@PLT; ret", BLOCK_LEAVES, 1},
        {"jmp *puts@GOTPCREL(%rip)", BLOCK_LEAVES, 1},
        {"1: dec %edi; jnz 1b; ret; nop; nop", BLOCK_BRANCHES, 2},
        {"lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: ret", BLOCK_UNRESOLVED, 2},
        {"jz 1f; lock; 1: incl (%rdi); ret", BLOCK_UNRESOLVED, 2},
        {"inc %eax; .byte 6", BLOCK_STOPS, 1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            g_strdup_printf("dies: jmp exit@PLT; .size dies, .-dies\nf: %s; .size f, .-f\n", cases[i].code);

        workshop_write("shape.s", text);
        workshop_run("gcc -shared -Wa,--noexecstack shape.s -o shape");

        g_autoptr(Binary) binary = workshop_open("shape", NULL);
        g_autoptr(FlowGraph) graph = graph_of(binary, "shape", "f");
        if (graph->block_count != cases[i].blocks || graph->blocks[0].ending != cases[i].first)
            fail_msg("%s: %d blocks", cases[i].code, graph->block_count);
    }
}

TEST(a_truncated_library_keeps_its_functions_and_their_names)
{
    workshop_run("head -c -100 2 >cut");

    g_autoptr(Binary) binary = workshop_open("cut", NULL);
    g_autoptr(FlowGraph) graph = graph_of(binary, "2", "hoisted");

    assert_true(binary_is_truncated(binary));
    assert_string_equal(graph->function->symbol, "hoisted");
    assert_true(has_cases(graph, 6));
}

TEST(sections_that_share_their_bytes_each_have_functions)
{
    g_autofree char *bytes = NULL;
    size_t size;
    uint64_t offset = 0;

    assert_true(g_file_get_contents("1.stripped", &bytes, &size, NULL));

    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + header->e_shoff);
    for (int i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_flags & SHF_EXECINSTR)
            sections[i].sh_offset = offset = offset ? offset : sections[i].sh_offset;
    assert_true(g_file_set_contents("shared", bytes, (gssize)size, NULL));

    g_autoptr(Binary) binary = workshop_open("shared", NULL);
    for (int i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_flags & SHF_EXECINSTR)
            assert_non_null(binary_function_at(binary, sections[i].sh_addr));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_leads_to_its_cases),
        cmocka_unit_test(a_computed_goto_leads_to_its_labels),
        cmocka_unit_test(a_jump_to_a_function_pointer_is_a_tail_call),
        cmocka_unit_test(a_handler_has_a_landing_pad),
        cmocka_unit_test(a_table_without_a_bound_ends_with_its_cases),
        cmocka_unit_test(a_cold_part_belongs_to_its_function),
        cmocka_unit_test(the_cold_parts_of_stripped_libc_are_those_that_its_debug_symbols_name),
        cmocka_unit_test(sections_that_share_their_bytes_each_have_functions),
        cmocka_unit_test(assembly_ends_its_blocks_as_written),
        cmocka_unit_test(a_truncated_library_keeps_its_functions_and_their_names),
    };

    return cmocka_run_group_tests(tests, build_all, workshop_leave);
}

/* The addresses of a loop, from the registers at each of its instructions. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "record/replay/addresses.h"

extern const uint8_t loop_start[], after_index[], after_element[], loop_end[];

/* The element's load overwrites its own index. */
__asm__(".pushsection .rodata\n"
        "loop_start:    movslq (%rdi), %rax\n"
        "               leaq (%rax,%rax,2), %rax\n"
        "after_index:   movl 4(%rsi,%rax,8), %eax\n"
        "after_element: addl %eax, (%rdx)\n"
        "               addq $4, %rdi\n"
        "               nopl (%rax)\n"
        "               jmp loop_start\n"
        "loop_end:\n"
        ".popsection");

enum { START = 0x1000, TABLE = 0x500000, SUM = 0x700000, SITES = 3 };

static int32_t *indices;

static int map_indices(void **state)
{
    (void)state;
    indices = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    indices[0] = 7;
    indices[1] = -2;
    return 0;
}

/* By site; 0 where none was found. */
static void find(const uint8_t *place, int64_t rax, bool may_read, uint64_t found[SITES])
{
    Block block = {START,
                   START + (uint64_t)(loop_end - loop_start),
                   loop_start,
                   BLOCK_JUMPS,
                   .successor_count = 1,
                   (const int[]){0}};
    const FlowGraph graph = {.blocks = &block, .block_count = 1};
    const LoopForest forest = {&(ForestLoop){NO_LOOP, 0}, 1, (int[]){0}};
    const BoardSample sample = {
        .address = START + (uint64_t)(place - loop_start),
        .registers = {[REG_RAX] = rax, [REG_RDI] = (greg_t)indices, [REG_RSI] = TABLE, [REG_RDX] = SUM}};
    const ProgramMemory memory = {may_read ? open("/proc/self/mem", O_RDONLY) : -1,
                                  open("/proc/self/pagemap", O_RDONLY)};
    LoopCode *code = loop_code_new(&graph, &forest, 0);
    Touch touches[MOST_TOUCHES];

    assert_int_equal(loop_code_sites(code)->len, SITES);
    memset(found, 0, SITES * sizeof *found);
    for (unsigned i = loop_code_touches(code, &sample, memory, touches); i-- > 0;)
        found[touches[i].site] = touches[i].address;
    loop_code_free(code);
    if (may_read)
        close(memory.bytes);
    close(memory.pages);
}

static void test_live_registers_are_enough(void **state)
{
    uint64_t found[SITES];

    (void)state;
    find(after_index, 21, false, found);
    assert_int_equal(found[0], (uintptr_t)indices);
    assert_int_equal(found[1], TABLE + 4 + 21 * 8);
    assert_int_equal(found[2], SUM);
}

static void test_an_overwritten_index_is_not_believed(void **state)
{
    uint64_t found[SITES];

    (void)state;
    find(after_element, 12345, false, found);
    assert_int_equal(found[1], 0);
}

static void test_the_next_index_is_read_instead(void **state)
{
    uint64_t found[SITES];

    (void)state;
    find(after_element, 12345, true, found);
    assert_int_equal(found[1], TABLE + 4 - 2 * 3 * 8);
}

static void test_an_absent_page_is_left_alone(void **state)
{
    uint64_t found[SITES];
    unsigned char is_resident;

    (void)state;
    assert_int_equal(madvise(indices, getpagesize(), MADV_DONTNEED), 0);
    find(after_element, 12345, true, found);
    assert_int_equal(found[1], 0);
    assert_int_equal(mincore(indices, 1, &is_resident), 0);
    assert_false(is_resident & 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_live_registers_are_enough),
        cmocka_unit_test(test_an_overwritten_index_is_not_believed),
        cmocka_unit_test(test_the_next_index_is_read_instead),
        cmocka_unit_test(test_an_absent_page_is_left_alone),
    };

    return cmocka_run_group_tests(tests, map_indices, NULL);
}

/* The stack walk, against the return addresses that the compiler knows. */
#include <sys/mman.h>

#include "recording.h"

static Walker walker; /* it knows no stack, so every read is checked */
static TraceSample sample;
static void *returns[3]; /* innermost first */

__attribute__((noinline)) static void walk_below(size_t depth)
{
    static ucontext_t context;

    if (depth < COUNT_OF(returns))
        returns[depth] = __builtin_return_address(0);
    if (depth) {
        walk_below(depth - 1);
    } else {
        getcontext(&context);
        walk_stack(&walker, &context, &sample);
    }
    __asm__ volatile(""); /* no tail call */
}

static void start(void)
{
    recording_start("");
    modules_start("test");
    walk_start();
}

static void assert_callers_are_right(void)
{
    for (size_t i = 0; i < COUNT_OF(returns); i++) {
        const Module *module = modules_find((uintptr_t)returns[i]);

        assert_int_equal(
            sample.frames[sample.depth - 2 - i],
            trace_frame((uint32_t)module->record.number, (uintptr_t)returns[i] - 1 - module->loaded.bias));
    }
}

PROCESS_TEST(a_stack_is_walked_to_the_entry_and_again_from_the_cache)
{
    start();
    walk_below(2);
    assert_int_equal(sample.end, TRACE_STACK_COMPLETE);
    assert_callers_are_right();

    const uint32_t depth = sample.depth;

    walk_below(12);
    assert_int_equal(sample.end, TRACE_STACK_COMPLETE);
    assert_int_equal(sample.depth, depth + 10);
    assert_callers_are_right();
}

PROCESS_TEST(a_deep_stack_keeps_its_innermost_frames)
{
    start();
    walk_below(TRACE_MAX_FRAMES);
    assert_int_equal(sample.end, TRACE_STACK_TOO_DEEP);
    assert_int_equal(sample.depth, TRACE_MAX_FRAMES);
    assert_callers_are_right();
}

PROCESS_TEST(wild_registers_end_the_walk)
{
    char *unreadable = mmap(NULL, LARGEST_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t context = {0};

    start();
    context.uc_mcontext.gregs[REG_RSP] = (greg_t)unreadable;
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)walk_below;
    walk_stack(&walker, &context, &sample);
    assert_int_equal(sample.end, TRACE_STACK_BROKEN);
    assert_int_equal(sample.depth, 1);

    context.uc_mcontext.gregs[REG_RIP] = (greg_t)unreadable;
    walk_stack(&walker, &context, &sample);
    assert_int_equal(sample.end, TRACE_STACK_NO_UNWIND_DATA);
    assert_int_equal(sample.depth, 1);
    assert_int_equal(sample.frames[0], trace_frame(0, (uintptr_t)unreadable));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_walked_to_the_entry_and_again_from_the_cache),
        cmocka_unit_test(a_deep_stack_keeps_its_innermost_frames),
        cmocka_unit_test(wild_registers_end_the_walk),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

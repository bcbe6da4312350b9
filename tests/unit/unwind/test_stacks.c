/* This process's own stacks, against backtrace().
 *
 * The processor's trap flag raises a signal after each instruction, so that every prologue, epilogue and PLT
 * stub on the way is unwound from. */
#include <execinfo.h>
#include <glib.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "unit.h"
#include "unwind/unwind.h"

enum { MODULE_LIMIT = 64, DEPTH_LIMIT = 64, TRAP_FLAG = 0x100 };

static EhFrame tables[MODULE_LIMIT];
static size_t table_count;

static volatile struct {
    bool stepping;
    unsigned stacks, wrong;
    unsigned kinds[UNWIND_RULE_SIGNAL + 1];
} seen;

static int add_module(struct dl_phdr_info *module, size_t size G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    table_count +=
        eh_frame_from_module(&tables[table_count], module->dlpi_phdr, module->dlpi_phnum, module->dlpi_addr);
    return table_count == MODULE_LIMIT;
}

static UnwindRule find_rule(uint64_t address)
{
    UnwindRule rule = {0};

    for (size_t i = 0; i < table_count && rule.kind == UNWIND_RULE_NONE; i++)
        rule = unwind_rule_find(&tables[i], address);
    return rule;
}

/* The handler's own frames come first in backtrace(), so the stacks are compared from their roots. */
static bool matches_backtrace(const ucontext_t *context)
{
    void *expected[DEPTH_LIMIT], *found[DEPTH_LIMIT];
    int expected_depth = backtrace(expected, DEPTH_LIMIT), depth = 0;
    UnwindMemory memory = {.low = 4096, .high = UINT64_MAX};
    UnwindRegisters registers;
    UnwindResult result;

    unwind_registers_from_context(&registers, context);
    do {
        UnwindRule rule = find_rule(unwind_address(&registers));

        seen.kinds[rule.kind]++;
        found[depth++] = (void *)registers.value[UNWIND_PC];
        result = unwind_step(&rule, &registers, &memory);
    } while (result == UNWIND_STEPPED && depth < expected_depth);
    return result == UNWIND_ENDED &&
           memcmp(found, expected + expected_depth - depth, depth * sizeof *found) == 0;
}

static void on_trap(int signal G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

    seen.stacks++;
    seen.wrong += !matches_backtrace(context);
    *flags = seen.stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

static void step_through(void (*function)(void))
{
    memset((void *)&seen, 0, sizeof seen);
    seen.stepping = true;
    raise(SIGTRAP);
    function();
    seen.stepping = false;
}

static void assert_all_matched(void)
{
    assert_true(seen.stacks > 50);
    assert_int_equal(seen.wrong, 0);
    assert_int_equal(seen.kinds[UNWIND_RULE_ENTRY], seen.stacks);
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The first call of each goes through the loader's resolver, and the second on into the vDSO. */
static void call_libraries(void)
{
    int values[] = {3, 1, 4, 1, 5, 9, 2, 6};
    struct timespec resolution;

    qsort(values, G_N_ELEMENTS(values), sizeof *values, by_value);
    clock_getres(CLOCK_MONOTONIC, &resolution);
}

TEST(through_the_plt_the_loader_and_a_callback)
{
    step_through(call_libraries);
    assert_all_matched();
    assert_true(seen.kinds[UNWIND_RULE_GENERAL] > 0);
}

/* With both an over-aligned variable and alloca, GCC reaches the caller's frame through an expression. */
static __attribute__((noinline)) void realign_stack(void)
{
    _Alignas(64) char aligned[64];
    char *dynamic = alloca(seen.stacks % 16 + 1);

    __asm__ volatile("" : : "r"(aligned), "r"(dynamic) : "memory", "r12", "r13");
    call_libraries();
    __asm__ volatile("");
}

TEST(through_a_realigned_stack)
{
    step_through(realign_stack);
    assert_all_matched();
}

static void on_user_signal(int signal G_GNUC_UNUSED)
{
    step_through(call_libraries);
}

TEST(through_a_signal_handler)
{
    signal(SIGUSR1, on_user_signal);
    raise(SIGUSR1);
    assert_all_matched();
    assert_int_equal(seen.kinds[UNWIND_RULE_SIGNAL], seen.stacks);
}

static void *thread_main(void *argument)
{
    step_through(call_libraries);
    return argument;
}

TEST(to_the_entry_of_a_thread)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, thread_main, NULL), 0);
    pthread_join(thread, NULL);
    assert_all_matched();
}

TEST(an_unreadable_stack_fails_and_keeps_the_frame)
{
    uint64_t stack[] = {0x1234};
    UnwindRegisters registers = {
        .value = {[UNWIND_PC] = (uintptr_t)by_value, [UNWIND_SP] = (uintptr_t)stack},
        .interrupted = true,
    };
    UnwindRule rule = find_rule(unwind_address(&registers));
    UnwindMemory memory = {.low = (uintptr_t)stack, .high = (uintptr_t)(stack + 1) - 1};

    assert_int_equal(unwind_step(&rule, &registers, &memory), UNWIND_FAILED);
    assert_int_equal(registers.value[UNWIND_PC], (uintptr_t)by_value);
    memory.high++;
    assert_int_equal(unwind_step(&rule, &registers, &memory), UNWIND_STEPPED);
    assert_int_equal(unwind_address(&registers), 0x1233);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_the_plt_the_loader_and_a_callback),
        cmocka_unit_test(through_a_realigned_stack),
        cmocka_unit_test(through_a_signal_handler),
        cmocka_unit_test(to_the_entry_of_a_thread),
        cmocka_unit_test(an_unreadable_stack_fails_and_keeps_the_frame),
    };
    void *frame;

    backtrace(&frame, 1); /* its first call loads libgcc, which a handler may not do */
    dl_iterate_phdr(add_module, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

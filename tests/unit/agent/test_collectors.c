/* The order of the hooks, and each collector's room in a thread. */
#include "recording.h"

static char calls[16];

#define LOGGING_HOOK(letter)                               \
    static void log_##letter(Thread *thread G_GNUC_UNUSED) \
    {                                                      \
        g_strlcat(calls, #letter, sizeof calls);           \
    }

LOGGING_HOOK(a)
LOGGING_HOOK(b)
LOGGING_HOOK(c)

static Collector a = {.thread_state_size = 1, .enter_thread = log_a, .save_thread = log_a},
                 b = {.thread_state_size = 3 * LARGEST_PAGE, .enter_thread = log_b},
                 c = {.thread_state_size = 8, .enter_thread = log_c, .save_thread = log_c};
static Collector *const table[] = {&a, &b, &c};

PROCESS_TEST(beginnings_follow_the_table_and_endings_go_against_it)
{
    recording_start("");
    collectors_install(table, COUNT_OF(table));
    recording_enter_thread();
    assert_string_equal(calls, "abc");

    threads_take(); /* it is not live, and so not saved */
    threads_write_all_states(true);
    assert_string_equal(calls, "abcca");

    const GArray *states = recording_read(TRACE_THREAD_STATE);

    assert_int_equal(states->len, 1);
    assert_int_equal(RECORD(states, 0)->state.ended, 1);
}

PROCESS_TEST(each_collector_has_its_own_room_in_each_thread)
{
    recording_start("");
    collectors_install(table, COUNT_OF(table));

    Thread *threads[] = {threads_take(), threads_take()};

    for (size_t i = 0; i < 6; i++) {
        void *room = thread_state(threads[i / 3], table[i % 3]);

        assert_int_equal((uintptr_t)room % _Alignof(max_align_t), 0);
        assert_int_equal(*(char *)room, 0);
        memset(room, (int)i + 1, table[i % 3]->thread_state_size);
    }
    threads_give_back(threads[1]);
    assert_ptr_equal(threads_take(), threads[1]);
    for (size_t i = 0; i < 6; i++)
        for (size_t at = 0; at < table[i % 3]->thread_state_size; at++)
            assert_int_equal(((char *)thread_state(threads[i / 3], table[i % 3]))[at], i + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beginnings_follow_the_table_and_endings_go_against_it),
        cmocka_unit_test(each_collector_has_its_own_room_in_each_thread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

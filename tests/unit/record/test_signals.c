/* What the guard makes of a mapped file that is cut short. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/signals.h"
#include "unit.h"

enum { CRASHED = 99 };

static void on_crash(int number)
{
    _exit(number == SIGBUS ? CRASHED : 1);
}

/* The byte that a process reads there, or CRASHED. */
static int read_lost_byte(bool forgives)
{
    const int file = memfd_create("program", 0);
    int status;

    assert_int_equal(write(file, "x", 1), 1);

    const volatile char *byte = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);

    assert_int_equal(*byte, 'x');
    assert_int_equal(ftruncate(file, 0), 0);
    close(file);

    const pid_t child = fork();

    if (child == 0) {
        signals_guard(on_crash);
        if (forgives)
            signals_forgive_truncation();
        _exit(*byte);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(only_a_thread_that_asks_reads_zeros)
{
    assert_int_equal(read_lost_byte(true), 0);
    assert_int_equal(read_lost_byte(false), CRASHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_thread_that_asks_reads_zeros)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

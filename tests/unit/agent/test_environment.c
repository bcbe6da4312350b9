/* What the agent reads from the environment, and what env(1) finds there after an exec. To that code, this
 * program is the agent: the loader declines to preload it, and goes on. */
#include <fcntl.h>
#include <unistd.h>

#include "agent/process/environment.h"
#include "format/plan.h"
#include "recording.h"

#define SETTINGS ",max-size=7,size=8,ranks=0-3,8"

static const char *start(void)
{
    recording_start(SETTINGS);
    modules_start("test");
    return modules_executable_path();
}

static char **environment_after_exec(char **environment)
{
    char *path = g_build_filename(recording_directory(), "output", NULL), *output;
    const pid_t child = fork();

    if (child == 0) {
        dup2(creat(path, 0600), STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        environment_exec(&(ExecCall){AT_FDCWD, "/usr/bin/env", (char *[]){"env", NULL}, environment});
        _exit(1);
    }
    recording_await(child);
    assert_true(g_file_get_contents(path, &output, NULL, NULL));
    return g_strsplit(g_strchomp(output), "\n", 0);
}

static char *joined(char **environment)
{
    return g_strjoinv("|", environment);
}

PROCESS_TEST(settings_are_read_by_their_whole_names)
{
    assert_null(environment_start((char *[]){"A=1", NULL}));
    assert_null(environment_start((char *[]){TRACE_DIRECTORY_VARIABLE "=relative", NULL}));
    assert_string_equal(environment_start((char *[]){
                            TRACE_DIRECTORY_VARIABLE "=/old", TRACE_DIRECTORY_VARIABLE "=/raw",
                            TRACE_DIRECTORY_VARIABLE "X=/other", TRACE_SETTINGS_VARIABLE "=" SETTINGS,
                            PLAN_SOCKET_VARIABLE "=/socket", NULL}),
                        "/raw");
    assert_string_equal(environment_planner(), "/socket");
    assert_int_equal(environment_setting("size"), 8);
    assert_int_equal(environment_setting("max-size"), 7);
    assert_int_equal(environment_setting("max"), 0);
    assert_false(environment_leaves_out(3));
    assert_true(environment_leaves_out(4));
    assert_false(environment_leaves_out(8));
}

PROCESS_TEST(what_an_exec_adds_the_next_agent_takes_off)
{
    const char *agent = start();

    /* The longer list does not fit on the stack. */
    for (unsigned count = 1; count <= 4000; count *= 4000) {
        char **before = g_new0(char *, count + 1);

        before[0] = "LD_PRELOAD=libm.so.6";
        for (unsigned i = 1; i < count; i++)
            before[i] = g_strdup_printf("V%u=%u", i, i);

        char **after = environment_after_exec(before);

        assert_int_equal(g_strv_length(after), count + 4);
        assert_string_equal(after[count + 1], g_strdup_printf("LD_PRELOAD=%s:libm.so.6", agent));
        assert_string_equal(environment_start(after), recording_directory());
        assert_string_equal(joined(after), joined(before));
        assert_int_equal(environment_setting("size"), 8);
        assert_null(environment_planner());
    }
}

PROCESS_TEST(an_environment_that_has_the_agent_is_left_alone)
{
    char *before[] = {g_strconcat("LD_PRELOAD=", start(), NULL), TRACE_DIRECTORY_VARIABLE "=/raw", NULL};

    assert_string_equal(joined(environment_after_exec(before)), joined(before));
}

PROCESS_TEST(an_agent_that_cannot_record_is_taken_out_of_the_preloads)
{
    static const char *const cases[][2] = {
        {"%s", "A=1"},
        {"%s:a.so", "A=1|LD_PRELOAD=a.so"},
        {"a.so %s", "A=1|LD_PRELOAD=a.so"},
        {"a.so:%s b.so", "A=1|LD_PRELOAD=a.so:b.so"},
    };
    const char *agent = start();

    environment_start((char *[]){TRACE_DIRECTORY_VARIABLE "=/nonexistent", NULL});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *before[] = {"A=1", g_strconcat("LD_PRELOAD=", g_strdup_printf(cases[i][0], agent), NULL), NULL};

        assert_string_equal(joined(environment_after_exec(before)), cases[i][1]);
    }
    assert_int_equal(store_header()->escapes, TRACE_ESCAPE_UNREACHABLE);
}

PROCESS_TEST(a_bad_exec_fails_as_the_kernel_says)
{
    char *none[] = {NULL};

    start();
    assert_int_equal(environment_exec(&(ExecCall){AT_FDCWD, "/nonexistent", none, none}), -ENOENT);
    assert_int_equal(environment_exec(&(ExecCall){AT_FDCWD, NULL, none, none}), -EFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_are_read_by_their_whole_names),
        cmocka_unit_test(what_an_exec_adds_the_next_agent_takes_off),
        cmocka_unit_test(an_environment_that_has_the_agent_is_left_alone),
        cmocka_unit_test(an_agent_that_cannot_record_is_taken_out_of_the_preloads),
        cmocka_unit_test(a_bad_exec_fails_as_the_kernel_says),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

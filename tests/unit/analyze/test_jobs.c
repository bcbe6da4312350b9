/* Logs written by hand, whose jobs are known by definition. Times are in milliseconds. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "analyze/analyze.h"
#include "format/build_log.h"
#include "scratch.h"
#include "unit.h"

#define MS INT64_C(1000000)

/* A process, as a row of a scenario. One without an end is still running when the log ends. */
typedef struct {
    uint64_t pid, parent;
    const char *command;
    uint64_t start, end, cpu;
    uint64_t status, peak_kb;
    struct {
        uint64_t time, rss_kb;
    } samples[2];
    bool outlives;
    const char *executable, *directory;
} Step;

static void put(GByteArray *log, BuildRecord record)
{
    uint8_t bytes[1024];

    g_byte_array_append(log, bytes, (guint)build_log_encode(&record, bytes, sizeof bytes));
}

static void put_step(GByteArray *log, const Step *step)
{
    g_autofree char *words = g_strdelimit(g_strdup(step->command), " ", '\0');

    put(log, (BuildRecord){BUILD_START, step->start * MS, step->pid, .start = {step->parent}});
    put(log, (BuildRecord){BUILD_EXEC, step->start * MS, step->pid,
                           .exec = {step->executable ?: words, step->directory ?: "/b", words,
                                    strlen(step->command) + 1}});
    for (int i = 0; i < 2 && step->samples[i].time; i++)
        put(log, (BuildRecord){BUILD_MEMORY, step->samples[i].time * MS, step->pid,
                               .memory = {step->samples[i].rss_kb}});
    if (step->end)
        put(log, (BuildRecord){BUILD_END, step->end * MS, step->pid,
                               .end = {step->cpu * MS, 0, step->peak_kb, step->status, step->outlives}});
}

static void write_log(const char *directory, BuildObserver observer, const Step *steps)
{
    g_autoptr(GByteArray) log = g_byte_array_new();
    g_autofree char *raw = g_build_filename(directory, EXPERIMENT_RAW, NULL);
    g_autofree char *path = g_strconcat(raw, "/", observer.host, BUILD_LOG_SUFFIX, NULL);

    put(log, (BuildRecord){BUILD_OBSERVER, .observer = observer});
    for (; steps->pid; steps++)
        put_step(log, steps);
    g_mkdir_with_parents(raw, 0700);
    assert_true(g_file_set_contents_full(path, (char *)log->data, log->len, 0, 0600, NULL));
}

/* By way of the database, so that each scenario also shows that its profile can be read. */
static Build *analyze(const char *directory)
{
    g_autoptr(Manifest) manifest = manifest_new("build");
    g_autoptr(Build) build = analyze_build(&(Analysis){directory, manifest}, NULL);
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);

    assert_true(build_write(build, path, NULL));
    assert_true(profile_holds(path, "build") && !profile_holds(path, "run"));
    return build_read(path, NULL);
}

static Build *build_of(const Step *steps)
{
    g_autoptr(Scratch) directory = scratch_new();

    write_log(directory, (BuildObserver){OBSERVED_BY_TRACING, 0, 2, 1000, "node"}, steps);
    return analyze(directory);
}

#define BUILD_OF(...) build_of((const Step[]){__VA_ARGS__, {0}})

/* EXPECTED has a line for each job, and then the CPU time of the build tools. */
static void assert_jobs(const Build *build, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        g_string_append_printf(found, "%s %ld-%ld %ld\n", job->command, job->start_ns / MS, job->end_ns / MS,
                               job->user_ns / MS);
    }
    g_string_append_printf(found, "tools %ld", build_overview(build)->tools_user_ns / MS);
    assert_string_equal(found->str, expected);
}

static const char *only_warning(const Build *build)
{
    assert_int_equal(build->facts.warnings->len, 1);
    return g_array_index(build->facts.warnings, Warning, 0).code;
}

TEST(a_compile_is_one_job_with_its_cc1_and_as)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "make", 0, 99, 3}, {2, 1, "cc -c a.c", 1, 90, 2, 0, 10},
                                      {3, 2, "cc1 a.c -o /tmp/x.s", 2, 80, 70, 0, 500},
                                      {4, 2, "as -o a.o /tmp/x.s", 81, 89, 5, 0, 20});

    assert_jobs(build, "cc -c a.c 1-90 77\ntools 3");
    assert_int_equal(build_job(build, 0)->max_rss_kb, 500);
    assert_int_equal(build_job(build, 0)->cache_hit, NONE);
}

TEST(a_shell_is_one_job_and_named_by_its_busiest_step)
{
    g_autoptr(Build) build =
        BUILD_OF({1, 0, "ninja", 0, 99, 3}, {2, 1, "sh -c both", 1, 90, 40}, {3, 2, "cc -c a.c", 2, 20, 10},
                 {4, 2, "cc -c b.c", 21, 80, 1, .directory = "/b/sub"}, {5, 4, "cc1 b.c", 22, 79, 20});

    assert_jobs(build, "cc -c b.c 1-90 71\ntools 3");
    assert_string_equal(build_job(build, 0)->output, "/b/sub/b.o");
}

TEST(chores_and_wrappers_do_not_name_a_job)
{
    g_autoptr(Build) build =
        BUILD_OF({1, 0, "make", 0, 999, 3}, {2, 1, "cmake -E cmake_link_script link.txt", 1, 50, 12},
                 {3, 2, "ar qc x.a a.o", 10, 20, 2}, {4, 2, "ranlib x.a", 21, 30, 3},
                 {5, 1, "bash libtool --mode=compile cc -c a.c", 60, 900, 700},
                 {6, 5, "cc -c a.c -o .libs/a.o", 70, 90, 9}, {7, 1, "sh work.sh", 100, 900, 700},
                 {8, 7, "touch done", 890, 891, 1});

    assert_jobs(build,
                "ar qc x.a a.o 1-50 17\ncc -c a.c -o .libs/a.o 60-900 709\nsh work.sh 100-900 701\ntools 3");
}

TEST(configuring_is_one_job_with_the_makes_that_it_tries)
{
    g_autoptr(Build) build =
        BUILD_OF({1, 0, "make", 0, 99, 3}, {2, 1, "/bin/sh ./configure", 1, 40, 5},
                 {3, 2, "make -f conftest.make", 2, 3, 1}, {4, 2, "cc conftest.c", 4, 30, 20},
                 {5, 1, "cmake ../s", 41, 90, 5},
                 {6, 5, "ninja cmTC_1", 42, 80, 1, .directory = "/b/CMakeFiles/CMakeScratch/TryCompile-x"},
                 {7, 6, "cc -c test.c", 43, 79, 30});

    assert_jobs(build, "/bin/sh ./configure 1-40 26\ncmake ../s 41-90 36\ntools 3");
}

TEST(the_make_beneath_a_link_belongs_to_it)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "ninja", 0, 99, 3}, {2, 1, "gcc -flto=2 a.o", 1, 90, 1},
                                      {3, 2, "lto-wrapper", 2, 89, 1}, {4, 3, "make -j2", 3, 88, 1},
                                      {5, 4, "gcc -xlto -c x.o", 4, 87, 60});

    assert_jobs(build, "gcc -flto=2 a.o 1-90 63\ntools 3");
    assert_int_equal(build_job(build, 0)->kind, JOB_LINK);
}

TEST(a_script_around_a_build_tool_is_a_container)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "cargo build", 0, 99, 1}, {2, 1, "build-script-build", 1, 90, 2},
                                      {3, 2, "cmake --build .", 20, 89, 4}, {4, 3, "ninja", 21, 88, 8},
                                      {5, 4, "cc -c a.c", 22, 87, 60}, {6, 2, "bison x.y", 2, 19, 16});

    assert_jobs(build, "bison x.y 2-19 16\ncc -c a.c 22-87 60\ntools 15");
}

TEST(a_command_without_children_or_a_compiler_is_the_one_job)
{
    g_autoptr(Build) alone = BUILD_OF({1, 0, "make", 0, 9, 3});
    g_autoptr(Build) compiler = BUILD_OF({1, 0, "cc -c a.c", 0, 9, 1}, {2, 1, "cc1 a.c", 1, 8, 5});

    assert_jobs(alone, "make 0-9 3\ntools 0");
    assert_jobs(compiler, "cc -c a.c 0-9 6\ntools 0");
}

TEST(a_signal_is_the_jobs_if_it_made_the_job_fail)
{
    g_autoptr(Build) build =
        BUILD_OF({1, 0, "make", 0, 99, 1}, {2, 1, "cc -c a.c", 1, 9, 1, W_EXITCODE(1, 0)},
                 {3, 2, "cc1", 2, 8, 5, SIGKILL}, {4, 1, "sh test.sh", 10, 19, 1},
                 {5, 4, "crash", 11, 18, 1, SIGSEGV}, {6, 1, "gen", 20, 29, 1, SIGTERM},
                 {7, 1, "sh -c pipe", 30, 39, 1, W_EXITCODE(2, 0)}, {8, 7, "yes", 31, 38, 1, SIGPIPE});
    const int64_t expected[][2] = {{1, SIGKILL}, {0, NONE}, {NONE, SIGTERM}, {2, NONE}};

    for (Id id = 0; id < 4; id++) {
        assert_int_equal(build_job(build, id)->exit_status, expected[id][0]);
        assert_int_equal(build_job(build, id)->signal, expected[id][1]);
    }
}

TEST(a_cache_hit_runs_no_more_than_the_preprocessor)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "make", 0, 99, 1}, {2, 1, "ccache cc -c a.c", 1, 9, 1},
                                      {3, 1, "cc -c b.c", 10, 19, 1, .executable = "/usr/bin/ccache"},
                                      {4, 3, "cc -E b.c", 11, 18, 5}, {5, 1, "ccache cc -c c.c", 20, 29, 1},
                                      {6, 5, "cc -c -o c.o c.c", 21, 28, 5});

    assert_int_equal(rows_in(build->jobs), 3);
    for (Id id = 0; id < 3; id++)
        assert_int_equal(build_job(build, id)->cache_hit, id < 2);
}

TEST(a_compile_server_is_not_part_of_the_job_that_started_it)
{
    g_autoptr(Build) build =
        BUILD_OF({1, 0, "make", 0, 99, 1}, {2, 1, "sccache cc -c a.c", 1, 40, 1},
                 {3, 2, "sccache", 2, 99, 2, .outlives = true}, {4, 3, "cc -c a.c", 3, 39, 30},
                 {5, 1, "sccache cc -c b.c", 41, 90, 1}, {6, 3, "cc -c b.c", 42, 89, 40});

    assert_jobs(build, "sccache cc -c a.c 1-40 1\nsccache cc -c b.c 41-90 1\ntools 73");
    assert_string_equal(only_warning(build), "work-outside-build");
}

TEST(a_daemon_does_not_prolong_its_job_and_pids_come_again)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "make", 0, 99, 1}, {2, 1, "sh a.sh", 1, 9, 1},
                                      {3, 2, "sleep 60", 2, 99, 1, .outlives = true},
                                      {2, 1, "cc -c b.c", 10, 19, 1}, {4, 2, "cc1", 11, 18, 5});

    assert_jobs(build, "sh a.sh 1-9 2\ncc -c b.c 10-19 6\ntools 1");
}

TEST(a_log_that_ends_early_keeps_its_jobs)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "make"}, {2, 1, "cc -c a.c", 1}, {3, 1, "cc -c b.c", 2, 30, 20});

    assert_int_equal(build_job(build, 0)->end_ns, 30 * MS);
    assert_int_equal(build_job(build, 0)->user_ns, NONE);
    assert_int_equal(build_job(build, 0)->exit_status, NONE);
    assert_int_equal(build_job(build, 1)->user_ns, 20 * MS);
    assert_string_equal(only_warning(build), "unfinished-log");
}

TEST(memory_is_the_sum_of_samples_and_reaches_the_known_peak)
{
    g_autoptr(Build) build = BUILD_OF({1, 0, "make", 0, 99}, {2, 1, "cc -c a.c", 1, 90, 1, 0, 10, {{10, 10}}},
                                      {3, 2, "cc1", 2, 80, 1, 0, 500, {{10, 100}, {50, 400}}});
    const int64_t expected[][2] = {{10 * MS, 110}, {50 * MS, 410}, {80 * MS - 1, 510}, {80 * MS, 10}};

    assert_int_equal(rows_in(build->job_memory), 4);
    for (Id id = 0; id < 4; id++) {
        assert_int_equal(build_memory(build, id)->time_ns, expected[id][0]);
        assert_int_equal(build_memory(build, id)->rss_kb, expected[id][1]);
    }
}

TEST(launchers_on_several_hosts_share_the_wall_clock)
{
    g_autoptr(Scratch) directory = scratch_new();

    write_log(directory, (BuildObserver){OBSERVED_BY_LAUNCHER, 5000 * MS, 2, 1000, "a"},
              (Step[]){{7, 0, "cc -c b.c", 20, 30, 9}, {7, 0, "cc -c a.c", 10, 40, 8}, {0}});
    write_log(directory, (BuildObserver){OBSERVED_BY_LAUNCHER, 4000 * MS, 2, 1000, "b"},
              (Step[]){{7, 0, "cc -c c.c", 1015, 1025, 7}, {0}});

    g_autoptr(Build) build = analyze(directory);

    assert_jobs(build, "cc -c a.c 0-30 8\ncc -c c.c 5-15 7\ncc -c b.c 10-20 9\ntools 0");
    assert_int_equal(build_overview(build)->observation, SEEN_LAUNCHED);
    assert_int_equal(build_overview(build)->tools_user_ns, NONE);
}

/* Whatever the tree and its clocks, each process is counted once and the profile is in order. */
TEST(no_cpu_time_is_lost_or_counted_twice)
{
    static const char *const commands[] = {"make",    "sh -c x",       "cc -c a.c",
                                           "sccache", "ccache cc a.c", "configure"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

#define BELOW(limit) ((uint64_t)g_rand_int_range(random, 0, limit))
    for (int round = 0; round < 30; round++) {
        Step steps[100] = {0};
        int64_t total = 0;

        for (int i = 0; i < 99; i++) {
            steps[i] = (Step){1 + BELOW(30), BELOW(30),     commands[BELOW(6)],
                              BELOW(99),     1 + BELOW(99), BELOW(99),
                              BELOW(3),      BELOW(99),     {{BELOW(99), BELOW(99)}, {BELOW(99), BELOW(99)}},
                              !BELOW(9)};
            total += (int64_t)steps[i].cpu * MS;
        }

        g_autoptr(Build) build = build_of(steps);

        assert_non_null(build);
        for (Id id = 0; id < rows_in(build->jobs); id++)
            total -= build_job(build, id)->user_ns;
        assert_int_equal(total, build_overview(build)->tools_user_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compile_is_one_job_with_its_cc1_and_as),
        cmocka_unit_test(a_shell_is_one_job_and_named_by_its_busiest_step),
        cmocka_unit_test(chores_and_wrappers_do_not_name_a_job),
        cmocka_unit_test(configuring_is_one_job_with_the_makes_that_it_tries),
        cmocka_unit_test(the_make_beneath_a_link_belongs_to_it),
        cmocka_unit_test(a_script_around_a_build_tool_is_a_container),
        cmocka_unit_test(a_command_without_children_or_a_compiler_is_the_one_job),
        cmocka_unit_test(a_signal_is_the_jobs_if_it_made_the_job_fail),
        cmocka_unit_test(a_cache_hit_runs_no_more_than_the_preprocessor),
        cmocka_unit_test(a_compile_server_is_not_part_of_the_job_that_started_it),
        cmocka_unit_test(a_daemon_does_not_prolong_its_job_and_pids_come_again),
        cmocka_unit_test(a_log_that_ends_early_keeps_its_jobs),
        cmocka_unit_test(memory_is_the_sum_of_samples_and_reaches_the_known_peak),
        cmocka_unit_test(launchers_on_several_hosts_share_the_wall_clock),
        cmocka_unit_test(no_cpu_time_is_lost_or_counted_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

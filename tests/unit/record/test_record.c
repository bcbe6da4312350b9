/* The parts of recording that need no command: the manifest, the environment, the application's name. */
#include "unit.h"

#include <stdio.h>

#include "record/experiment.h"
#include "record/manifest.h"
#include "record/preload.h"
#include "record/program.h"

TEST(a_manifest_reads_back_with_its_bytes_repaired)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autoptr(Experiment) experiment = experiment_create(folder, false, NULL);
    g_autoptr(Manifest) written = manifest_new("run");

    written->command = g_strsplit("a \"b\"\n|caf\xe9|", "|", -1);
    written->wall_ns = INT64_C(1) << 60;
    written->exit_status = 0;
    manifest_warn(written, "code", NULL, "%d%%", 5);
    settings_add(&written->settings, "library", "libfoo*");
    assert_true(manifest_write(written, folder, NULL));

    g_autoptr(Manifest) read = manifest_read(folder, NULL);
    const Warning *warning = &g_array_index(read->warnings, Warning, 0);

    assert_true(g_strv_equal((const char *const *)read->command,
                             (const char *const[]){"a \"b\"\n", "caf\uFFFD", "", NULL}));
    assert_int_equal(read->wall_ns, INT64_C(1) << 60);
    assert_int_equal(read->exit_status, 0);
    assert_int_equal(read->signal, -1);
    assert_string_equal(warning->message, "5%");
    assert_null(warning->remedy);
    assert_string_equal(settings_get(&read->settings, "library"), "libfoo*");

    /* The experiment was never kept, so it leaves the folder empty. */
    g_clear_pointer(&experiment, experiment_free);
    assert_int_equal(remove(folder), 0);
}

TEST(the_users_preloads_and_options_are_kept)
{
    char *inherited[] = {"LD_PRELOAD=a.so /old/libhotloop-agent.so:b.so", "ASAN_OPTIONS=detect_leaks=0",
                         NULL};
    g_auto(GStrv) environment = preload_environment(g_strdupv(inherited), "/new/agent.so", "/x/raw");

    assert_string_equal(g_environ_getenv(environment, "LD_PRELOAD"), "/new/agent.so:a.so:b.so");
    assert_string_equal(g_environ_getenv(environment, "ASAN_OPTIONS"),
                        "verify_asan_link_order=0:detect_leaks=0");
    assert_string_equal(g_environ_getenv(environment, "HOTLOOP_RAW"), "/x/raw");
}

static void assert_application(const char *line, const char *expected)
{
    g_auto(GStrv) command = g_strsplit(line, " ", -1);

    assert_string_equal(program_find_application(command), expected);
}

TEST(the_application_is_found_behind_its_launchers)
{
    assert_application("cat ls", "cat");
    assert_application("env A=1 /usr/bin/mpirun.openmpi -np 2 nice -n 5 /bin/cat ls", "/bin/cat");
    assert_application("mpirun --map-by ls --host true cat", "cat");
    assert_application("srun -n 4 ./only-on-the-nodes", "srun");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_manifest_reads_back_with_its_bytes_repaired),
        cmocka_unit_test(the_users_preloads_and_options_are_kept),
        cmocka_unit_test(the_application_is_found_behind_its_launchers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

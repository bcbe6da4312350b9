/* Each test lays out a cgroup file system, and the two files of /proc that lead to it. */
#include <glib.h>
#include <glib/gstdio.h>

#include "machine/limits.h"
#include "unit.h"

typedef struct {
    uint64_t cpus, memory_kb;
} Limits;

/* FILES are names and contents in turn. MOUNT is the end of a line of mountinfo. */
static Limits read_limits(const char *root, const char *mount, const char *const *files)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *task = g_build_filename(folder, "job", "task", NULL), *job = g_path_get_dirname(task);
    g_autofree char *mounts = g_build_filename(folder, "mountinfo", NULL);
    g_autofree char *line = g_strdup_printf("36 27 0:32 %s %s rw shared:1 - %s\n", root, folder, mount);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    assert_int_equal(g_mkdir_with_parents(task, 0700), 0);
    assert_true(g_file_set_contents(mounts, line, -1, NULL));
    for (; *files; files += 2) {
        char *path = g_build_filename(folder, files[0], NULL);

        assert_true(g_file_set_contents(path, files[1], -1, NULL));
        g_ptr_array_add(paths, path);
    }

    Limits limits = {limits_cgroup_cpus(folder), limits_cgroup_memory_kb(folder)};

    for (unsigned i = 0; i < paths->len; i++)
        g_remove(paths->pdata[i]);
    assert_true(g_remove(mounts) == 0 && g_remove(task) == 0 && g_remove(job) == 0 && g_remove(folder) == 0);
    return limits;
}

TEST(an_ancestor_limits_version_2)
{
    const char *const files[] = {
        "cgroup", "0::/job/task\n", "job/memory.max",  "2097152\n",        "job/task/memory.max",
        "max\n",  "job/cpu.max",    "250000 100000\n", "job/task/cpu.max", "max 100000\n",
        NULL};
    Limits limits = read_limits("/", "cgroup2 cgroup2 rw", files);

    assert_int_equal(limits.cpus, 3);
    assert_int_equal(limits.memory_kb, 2048);
}

TEST(a_container_sees_part_of_version_1)
{
    const char *const files[] = {"cgroup",
                                 "5:pids:/\n4:cpu,memory:/box/job\n",
                                 "memory.limit_in_bytes",
                                 "9223372036854771712\n",
                                 "job/memory.limit_in_bytes",
                                 "1048576\n",
                                 "job/cpu.cfs_quota_us",
                                 "-1\n",
                                 "job/cpu.cfs_period_us",
                                 "100000\n",
                                 NULL};
    Limits limits = read_limits("/box", "cgroup cgroup rw,cpu,memory", files);

    assert_int_equal(limits.cpus, UINT64_MAX);
    assert_int_equal(limits.memory_kb, 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ancestor_limits_version_2),
        cmocka_unit_test(a_container_sees_part_of_version_1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

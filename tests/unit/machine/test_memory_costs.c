/* What a line costs on this machine, held to what is true of every machine. */
#include "base/files.h"
#include "machine/memory_costs.h"
#include "scratch.h"
#include "unit.h"

TEST(a_line_costs_more_from_farther_and_the_cache_keeps_that)
{
    g_autoptr(Scratch) folder = scratch_new();
    g_autofree char *path = files_host_path(folder, g_get_host_name(), ".memory");
    MemoryCosts first, second;

    g_setenv("XDG_CACHE_HOME", folder, true);
    memory_costs_save(folder);
    assert_true(memory_costs_load(folder, g_get_host_name(), &first));

    const double *nearest = first.ns[0], *farthest = first.ns[MEMORY_LEVELS - 1];

    for (Walk walk = 0; walk < WALK_KINDS; walk++)
        assert_true(farthest[walk] > 2 * nearest[walk]);
    assert_true(farthest[WALK_CHAINED] > 2 * farthest[WALK_RANDOM]);

    g_file_set_contents(path, "[L1]\nstream=nan\n", -1, NULL);
    assert_false(memory_costs_load(folder, g_get_host_name(), &second));
    memory_costs_save(folder);
    assert_true(memory_costs_load(folder, g_get_host_name(), &second));
    assert_memory_equal(&first, &second, sizeof first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_costs_more_from_farther_and_the_cache_keeps_that),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

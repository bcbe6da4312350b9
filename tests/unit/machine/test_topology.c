#include <sched.h>
#include <unistd.h>

#include "machine/topology.h"
#include "scratch.h"
#include "unit.h"

TEST(this_machine_has_the_kernels_cpus_and_our_affinity)
{
    g_autoptr(Scratch) raw = scratch_new();
    cpu_set_t before, one = {0};

    sched_getaffinity(0, sizeof before, &before);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    assert_true(topology_save(raw, NULL));
    sched_setaffinity(0, sizeof before, &before);

    g_autoptr(Topology) topology = topology_load(raw, g_get_host_name());

    assert_int_equal(topology->cpus->len, sysconf(_SC_NPROCESSORS_ONLN));
    assert_int_equal(topology->usable_cores, 1);
    assert_null(topology_load(raw, "another-host"));
}

TEST(hardware_threads_share_a_core)
{
    g_autoptr(Scratch) raw = scratch_new();

    g_setenv("HWLOC_SYNTHETIC", "package:2 numa:1 l3:1(size=8388608) core:3 pu:2", true);
    assert_true(topology_save(raw, NULL));
    g_unsetenv("HWLOC_SYNTHETIC");

    g_autoptr(Topology) topology = topology_load(raw, g_get_host_name());

    assert_int_equal(topology->cpus->len, 12);
    for (int i = 0; i < 12; i++) {
        const TopologyCpu *cpu = &g_array_index(topology->cpus, TopologyCpu, i);

        assert_int_equal(cpu->number, i);
        assert_int_equal(cpu->core, i / 2);
        assert_int_equal(cpu->package, i / 6);
        assert_int_equal(cpu->numa_node, i / 6);
        assert_int_equal(cpu->l3, i / 6);
        assert_int_equal(cpu->l3_bytes, 8 << 20);
        assert_int_equal(cpu->l2_bytes, -1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_machine_has_the_kernels_cpus_and_our_affinity),
        cmocka_unit_test(hardware_threads_share_a_core),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

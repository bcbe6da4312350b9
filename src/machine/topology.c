/* A host's topology is kept as hwloc's XML, which lstopo --input can draw too. */
#include "machine/topology.h"

#include <hwloc.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "machine/burst.h"

#define USABLE_CORES "HotloopUsableCores"
#define VECTOR_BITS "HotloopVectorBits"

typedef struct hwloc_topology Hwloc;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hwloc, hwloc_topology_destroy)

/* hwloc's plug-ins find GPUs, which we do not ask for, and load X11 and OpenCL to do so: ten times the cost.
 */
static Hwloc *hwloc_new(void)
{
    const char *variable = "HWLOC_PLUGINS_PATH";
    g_autofree char *saved = g_strdup(g_getenv(variable));
    Hwloc *hwloc = NULL;

    g_setenv(variable, "", true);
    int status = hwloc_topology_init(&hwloc);

    if (saved)
        g_setenv(variable, saved, true);
    else
        g_unsetenv(variable);
    if (status != 0)
        return NULL;
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    return hwloc;
}

static int count_usable_cores(Hwloc *hwloc)
{
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    int depth = hwloc_get_type_or_below_depth(hwloc, HWLOC_OBJ_CORE), count = 0;

    if (hwloc_get_cpubind(hwloc, allowed, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_copy(allowed, hwloc_topology_get_allowed_cpuset(hwloc));
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(hwloc, depth, core));)
        count += hwloc_bitmap_intersects(core->cpuset, allowed);
    hwloc_bitmap_free(allowed);
    return count;
}

static void set_number(Hwloc *hwloc, const char *name, int number)
{
    char text[16];

    g_snprintf(text, sizeof text, "%d", number);
    hwloc_obj_add_info(hwloc_get_root_obj(hwloc), name, text);
}

static int get_number(Hwloc *hwloc, const char *name)
{
    const char *text = hwloc_obj_get_info_by_name(hwloc_get_root_obj(hwloc), name);

    return text ? (int)g_ascii_strtoull(text, NULL, 10) : -1;
}

static Hwloc *load_this_host(void)
{
    g_autoptr(Hwloc) hwloc = hwloc_new();

    if (!hwloc || hwloc_topology_load(hwloc) != 0)
        return NULL;
    set_number(hwloc, USABLE_CORES, count_usable_cores(hwloc));
    set_number(hwloc, VECTOR_BITS, widest_vector_bits());
    return g_steal_pointer(&hwloc);
}

bool topology_save(const char *raw, GError **error)
{
    g_autoptr(Hwloc) hwloc = load_this_host();
    g_autofree char *path = files_host_path(raw, g_get_host_name(), TRACE_TOPOLOGY_SUFFIX);

    if (!hwloc)
        return fail_errno(error, "cannot read this machine's topology");
    return hwloc_topology_export_xml(hwloc, path, 0) == 0 || fail_errno(error, "cannot write %s", path);
}

static int index_of_ancestor(Hwloc *hwloc, hwloc_obj_t cpu, hwloc_obj_type_t type)
{
    hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(hwloc, type, cpu);

    return ancestor ? (int)ancestor->logical_index : -1;
}

static int64_t cache_bytes(Hwloc *hwloc, hwloc_obj_t cpu, hwloc_obj_type_t type)
{
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hwloc, type, cpu);

    return cache && cache->attr->cache.size ? (int64_t)cache->attr->cache.size : -1;
}

static int64_t numa_bytes(Hwloc *hwloc, hwloc_obj_t cpu)
{
    hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(hwloc, (unsigned)hwloc_bitmap_first(cpu->nodeset));

    return node && node->attr->numanode.local_memory ? (int64_t)node->attr->numanode.local_memory : -1;
}

static const char *find_cpu_model(Hwloc *hwloc)
{
    hwloc_obj_t object = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0);

    while (object && !hwloc_obj_get_info_by_name(object, "CPUModel"))
        object = object->parent;
    return object ? hwloc_obj_get_info_by_name(object, "CPUModel") : NULL;
}

static Topology *describe(Hwloc *hwloc)
{
    Topology *topology = g_new0(Topology, 1);

    topology->cpu_model = g_strdup(find_cpu_model(hwloc));
    if (topology->cpu_model)
        g_strstrip(topology->cpu_model);
    topology->usable_cores = get_number(hwloc, USABLE_CORES);
    topology->vector_bits = get_number(hwloc, VECTOR_BITS);
    topology->cpus = g_array_new(false, false, sizeof(TopologyCpu));
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu));) {
        TopologyCpu row = {
            .number = (int)cpu->os_index,
            .core = index_of_ancestor(hwloc, cpu, HWLOC_OBJ_CORE),
            .package = index_of_ancestor(hwloc, cpu, HWLOC_OBJ_PACKAGE),
            .numa_node = hwloc_bitmap_first(cpu->nodeset),
            .l3 = index_of_ancestor(hwloc, cpu, HWLOC_OBJ_L3CACHE),
            .l1_bytes = cache_bytes(hwloc, cpu, HWLOC_OBJ_L1CACHE),
            .l2_bytes = cache_bytes(hwloc, cpu, HWLOC_OBJ_L2CACHE),
            .l3_bytes = cache_bytes(hwloc, cpu, HWLOC_OBJ_L3CACHE),
            .numa_bytes = numa_bytes(hwloc, cpu),
        };

        g_array_append_val(topology->cpus, row);
    }
    return topology;
}

Topology *topology_load(const char *raw, const char *host)
{
    g_autoptr(Hwloc) hwloc = hwloc_new();
    g_autofree char *path = files_host_path(raw, host, TRACE_TOPOLOGY_SUFFIX);

    if (!hwloc || hwloc_topology_set_xml(hwloc, path) != 0 || hwloc_topology_load(hwloc) != 0)
        return NULL;
    return describe(hwloc);
}

Topology *topology_of_this_host(void)
{
    g_autoptr(Hwloc) hwloc = load_this_host();

    return hwloc ? describe(hwloc) : NULL;
}

void topology_free(Topology *topology)
{
    if (!topology)
        return;
    g_free(topology->cpu_model);
    g_array_unref(topology->cpus);
    g_free(topology);
}

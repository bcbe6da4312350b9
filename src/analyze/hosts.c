#include "analyze/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "machine/limits.h"
#include "machine/peak.h"
#include "machine/topology.h"
#include "profile/ceilings.h"
#include "record/share.h"

/* Each rank of a shared experiment may be bound to cores of its own, and the job has them all. */
static int64_t count_usable_cores(const Run *run, const char *host, const Topology *topology)
{
    g_autofree const char **settings = facts_values(&run->facts, SETTING_ALLOWED_CPUS);
    g_autofree char *prefix = g_strconcat(host, " ", NULL);
    g_autoptr(GHashTable) cpus = g_hash_table_new(NULL, NULL), cores = g_hash_table_new(NULL, NULL);

    for (const char **setting = settings; *setting; setting++) {
        g_auto(GStrv) numbers =
            g_str_has_prefix(*setting, prefix) ? g_strsplit(*setting + strlen(prefix), " ", -1) : NULL;

        for (char **number = numbers; number && *number; number++)
            g_hash_table_add(cpus, GINT_TO_POINTER(g_ascii_strtoll(*number, NULL, 10)));
    }
    for (guint i = 0; i < topology->cpus->len; i++) {
        const TopologyCpu *cpu = &g_array_index(topology->cpus, TopologyCpu, i);

        if (g_hash_table_contains(cpus, GINT_TO_POINTER(cpu->number)))
            g_hash_table_add(cores, GINT_TO_POINTER(cpu->core >= 0 ? cpu->core : cpu->number));
    }
    return MAX((int64_t)g_hash_table_size(cores), topology->usable_cores);
}

static int by_core(const void *a, const void *b)
{
    const Cpu *x = a, *y = b;

    return (int)(x->core - y->core ?: x->number - y->number);
}

/* All that is known of a host that only the agent ran on. */
static void add_cores(Run *run, Id host, const char *raw)
{
    g_autofree char *path = files_host_path(raw, run_host(run, host)->name, TRACE_CORES_SUFFIX), *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;

    g_auto(GStrv) words = g_strsplit_set(text, " \n", 2 * MOST_CPUS + 1);
    const Id first = rows_in(run->cpus);
    guint64 cpu, core, least = 0;

    /* A line that was cut short has no word after it. */
    for (char **word = words; word[0] && word[1] && word[2]; word += 2, least = cpu + 1) {
        if (!g_ascii_string_to_unsigned(word[0], 10, least, MOST_CPUS, &cpu, NULL) ||
            !g_ascii_string_to_unsigned(word[1], 10, 0, cpu, &core, NULL))
            break;
        run_add_cpu(run, &(Cpu){host, (int64_t)cpu, (int64_t)core, NONE, NONE, NONE, NONE, NONE, NONE, NONE});
    }

    /* As hwloc lists them. */
    if (rows_in(run->cpus) > first)
        qsort(run_cpu(run, first), (size_t)(rows_in(run->cpus) - first), sizeof(Cpu), by_core);
}

Id hosts_add(Run *run, const char *raw, const char *name)
{
    g_autoptr(Topology) topology = topology_load(raw, name);
    Id host =
        run_add_host(run, &(Host){
                              .name = facts_keep(&run->facts, name),
                              .cpu_model = facts_keep(&run->facts, topology ? topology->cpu_model : NULL),
                              .usable_cores = topology ? count_usable_cores(run, name, topology) : NONE,
                              .sp_peak_mflops = NONE,
                              .dp_peak_mflops = NONE,
                              .vector_bits = topology ? topology->vector_bits : NONE,
                          });

    for (guint i = 0; topology && i < topology->cpus->len; i++) {
        const TopologyCpu *cpu = &g_array_index(topology->cpus, TopologyCpu, i);

        run_add_cpu(run, &(Cpu){host, cpu->number, cpu->core, cpu->package, cpu->numa_node, cpu->l3,
                                cpu->l1_bytes, cpu->l2_bytes, cpu->l3_bytes, cpu->numa_bytes});
    }
    if (!topology)
        add_cores(run, host, raw);
    return host;
}

int64_t hosts_settle_start(Run *run, Id host, uint64_t clock_ns, int64_t *first_ns)
{
    const int64_t launch_ns = INT64_C(30000000000); /* for a launcher to reach its last node */
    const int64_t start_ns = (int64_t)(clock_ns & HOSTS_TIME_MASK);

    if (*first_ns == NONE)
        *first_ns = start_ns;

    const int64_t apart_ns = ABS(start_ns - *first_ns);

    if (run->facts.wall_ns == NONE || apart_ns - launch_ns <= run->facts.wall_ns)
        return start_ns;
    facts_warn(&run->facts, "clock-skew",
               "the timeline lets both start together; no other figure depends on it",
               "the clock of %s is about %.0f s %s that of %s", run_host(run, host)->name,
               (double)apart_ns / 1e9, start_ns > *first_ns ? "ahead of" : "behind", run_host(run, 0)->name);
    return *first_ns;
}

static void set_peak(Host *host, Peak peak)
{
    host->sp_peak_mflops = (int64_t)(1000 * peak.single_gflops);
    host->dp_peak_mflops = (int64_t)(1000 * peak.double_gflops);
}

/* A host that saved no peak gets this machine's, if that took part and has the same model of CPU. */
void hosts_add_peaks(Run *run, const char *raw)
{
    g_autoptr(Topology) here = topology_load(raw, g_get_host_name());
    Peak peak;

    for (Id id = 0; run->counts->len > 0 && id < rows_in(run->hosts); id++) {
        Host *host = run_host(run, id);

        if (peak_load(raw, host->name, &peak))
            set_peak(host, peak);
        else if (here && here->cpu_model && g_strcmp0(host->cpu_model, here->cpu_model) == 0)
            set_peak(host, peak_of_one_core());
    }
}

void hosts_add_ceilings(Run *run, const char *raw)
{
    Ceilings ceilings;

    for (Id id = 0; id < rows_in(run->hosts); id++)
        if (ceilings_load(raw, run_host(run, id)->name, &ceilings))
            run_set_ceilings(run, run_host(run, id), &ceilings);
}

/* Threads in the wrong places: too many for the cores, heaped on a few, or moving between NUMA nodes. */
#include "views/crowding.h"
#include "views/findings/parallel.h"
#include "views/words.h"

/* Code that uses another node's memory is taken to run at no less than half its speed. */
static const double REMOTE_LOSS = 0.5;

/* The gain is the time for which the cores were taken, less what the work alone needs on all that it could
 * have. */
static void find_crowding(Findings *findings)
{
    const RunView *view = findings->view;
    const Crowding crowding = crowding_find(view);
    int64_t cpu_ns = 0, useful_ns = 0;

    if (crowding.host == NONE)
        return;
    for (int i = 0; i < view->totals.threads; i++) {
        const Id id = view->thread_order[i];

        if (run_process(view->run, run_thread(view->run, id)->process)->host == crowding.host) {
            cpu_ns += view->threads[id].cpu_ns;
            useful_ns += view->threads[id].useful_ns;
        }
    }

    const int cores = crowding.bound ? crowding.threads : crowding.cpus;

    findings_add(
        findings,
        &(Finding){
            crowding.bound ? "shared-core" : "oversubscribed",
            crowding.bound ? "Threads share a core" : "More threads than cores",
            findings_text(findings,
                          "%d threads take turns on %s, and wait for each other in %.0f%% of their CPU time",
                          crowding.threads, words_count(crowding.cpus, "core", "cores").text,
                          percent_of(cpu_ns - useful_ns, cpu_ns)),
            crowding.bound ? "the node has more cores: check mpirun --bind-to, OMP_PLACES and taskset"
                           : "run one thread a core: use fewer ranks or a smaller OMP_NUM_THREADS",
            NONE,
            to_seconds(cpu_ns) / crowding.cpus - to_seconds(useful_ns) / cores,
            blame_noise_s(view, cpu_ns - useful_ns) / crowding.cpus,
        });
}

static gpointer key_of(Id owner, int64_t number)
{
    return GSIZE_TO_POINTER((gsize)owner << 32 | (guint32)number);
}

/* By thread: its samples on the NUMA node that has most of them, and on any. */
typedef struct {
    int64_t at_home, samples;
} Stay;

static Stay *measure_stays(const Run *run)
{
    Stay *stays = g_new0(Stay, run->threads->len);
    g_autoptr(GHashTable) cpus = g_hash_table_new(packed_hash, NULL);
    g_autoptr(GHashTable) sums = g_hash_table_new(packed_hash, NULL);

    for (Id id = 0; id < rows_in(run->cpus); id++)
        g_hash_table_insert(cpus, key_of(run_cpu(run, id)->host, run_cpu(run, id)->number),
                            (gpointer)run_cpu(run, id));
    for (Id id = 0; id < rows_in(run->thread_cpus); id++) {
        const ThreadCpu *seen = run_thread_cpu(run, id);
        const Id host = run_process(run, run_thread(run, seen->thread)->process)->host;
        const Cpu *cpu = g_hash_table_lookup(cpus, key_of(host, seen->cpu));

        if (!cpu || cpu->numa_node == NONE)
            continue;

        const gpointer key = key_of(seen->thread, cpu->numa_node);
        const int64_t sum = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key)) + seen->samples;

        g_hash_table_insert(sums, key, GSIZE_TO_POINTER(sum));
        stays[seen->thread].at_home = MAX(stays[seen->thread].at_home, sum);
        stays[seen->thread].samples += seen->samples;
    }
    return stays;
}

/* A move within a node costs only the refilling of a cache, which no sample shows. */
static void find_migration(Findings *findings)
{
    const RunView *view = findings->view;
    g_autofree Stay *stays = measure_stays(view->run);
    Spread away = {0};

    for (int i = 0; i < view->totals.threads; i++) {
        const Id id = view->thread_order[i];
        const Stay *stay = &stays[id];

        if (view->threads[id].computing && stay->at_home < stay->samples)
            spread_add(&away, id,
                       (double)view->threads[id].useful_ns *
                           (1 - ratio_of((double)stay->at_home, (double)stay->samples)));
    }
    findings_add(
        findings,
        &(Finding){
            "migration",
            "Threads migrate",
            findings_text(findings, "%s moved between NUMA nodes, and worked away from home for up to %s",
                          words_count(away.count, "thread", "threads").text,
                          words_duration((int64_t)away.max).text),
            "bind them: OMP_PROC_BIND=true, or mpirun --bind-to core",
            NONE,
            REMOTE_LOSS * away.max / 1e9,
            REMOTE_LOSS * blame_noise_s(view, (int64_t)away.max),
        });
}

void find_misplacement(Findings *findings)
{
    find_crowding(findings);
    find_migration(findings);
}

#include "model/run/cores.h"

#include "model/figures.h"

/* A hash table's key for a host and two of the kernel's small numbers. */
static gpointer key_of(Id host, int64_t package, int64_t number)
{
    return GSIZE_TO_POINTER((gsize)host << 40 | (gsize)(package & 0xfffff) << 20 | (gsize)(number & 0xfffff));
}

CoreCount *cores_count_sampled(const RunModel *model)
{
    const Run *run = model->run;
    CoreCount *counts = g_new0(CoreCount, run->hosts->len);
    g_autoptr(GHashTable) cpus = g_hash_table_new(packed_hash, NULL);
    g_autoptr(GHashTable) cores = g_hash_table_new(packed_hash, NULL);

    for (Id id = 0; id < rows_in(run->thread_cpus); id++) {
        const ThreadCpu *seen = run_thread_cpu(run, id);
        Id host = host_of_thread(run, seen->thread);

        if (run_model_counts(model, seen->thread) && g_hash_table_add(cpus, key_of(host, 0, seen->cpu)))
            counts[host].cores = ++counts[host].cpus;
    }
    for (Id id = 0; id < rows_in(run->cpus); id++) {
        const Cpu *cpu = run_cpu(run, id);

        if (cpu->core != NONE && g_hash_table_remove(cpus, key_of(cpu->host, 0, cpu->number)) &&
            !g_hash_table_add(cores, key_of(cpu->host, cpu->package, cpu->core)))
            counts[cpu->host].cores--;
    }
    return counts;
}

int64_t cores_busiest_ns(const RunModel *model)
{
    const Run *run = model->run;
    g_autoptr(GHashTable) sums = g_hash_table_new(packed_hash, NULL);
    int64_t busiest_ns = 0;

    for (Id id = 0; id < rows_in(run->thread_cpus); id++) {
        const ThreadCpu *seen = run_thread_cpu(run, id);
        const double share = ratio_of((double)seen->samples, (double)run_thread(run, seen->thread)->samples);
        const gpointer key = key_of(host_of_thread(run, seen->thread), 0, seen->cpu);

        if (!run_model_counts(model, seen->thread) || !(share > 0))
            continue;

        const int64_t ns = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key)) +
                           llround(fmin(share, 1) * (double)model->threads[seen->thread].cpu_ns);

        g_hash_table_insert(sums, key, GSIZE_TO_POINTER(ns));
        busiest_ns = MAX(busiest_ns, ns);
    }
    return busiest_ns;
}

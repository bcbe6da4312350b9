#include "model/run/function_hosts.h"

#include "model/figures.h"

static int compare_hosts(const Host *a, const Host *b)
{
    return COMPARE(a->vector_bits, b->vector_bits) ?: COMPARE(a->dp_peak_mflops, b->dp_peak_mflops);
}

/* CPU is one of the host's, or NULL. */
static void add_host(FunctionHosts *hosts, const Host *host, const Cpu *cpu)
{
    if (cpu)
        hosts->l2_bytes = MAX(hosts->l2_bytes, cpu->l2_bytes);
    if (cpu && cpu->l3_bytes > 0)
        hosts->l3_bytes = MIN(hosts->l3_bytes ?: INT64_MAX, cpu->l3_bytes);
    if (host->vector_bits <= 0)
        return;
    if (!hosts->narrowest || compare_hosts(host, hosts->narrowest) < 0)
        hosts->narrowest = host;
    if (!hosts->best || compare_hosts(host, hosts->best) > 0)
        hosts->best = host;
}

FunctionHosts *function_hosts_find(const RunModel *model)
{
    const Run *run = model->run;
    FunctionHosts *hosts = g_new0(FunctionHosts, run->functions->len), whole = {0};
    g_autofree bool *seen = g_new0(bool, run->functions->len);
    g_autofree const Cpu **cpus = g_new0(const Cpu *, run->hosts->len);

    for (Id id = rows_in(run->cpus); id-- > 0;)
        cpus[run_cpu(run, id)->host] = run_cpu(run, id);
    for (int i = 0; i < model->totals.threads; i++) {
        const Id id = model->thread_order[i];
        const Id host = run_process(run, run_thread(run, id)->process)->host;

        add_host(&whole, run_host(run, host), cpus[host]);
        for (Id row = model->threads[id].first_time; run->hosts->len > 1 && row < model->threads[id].end_time;
             row++) {
            const Id function = run_model_leaf(model, run_stack_time(run, row)->stack);

            seen[function] = true;
            add_host(&hosts[function], run_host(run, host), cpus[host]);
        }
    }

    /* Code that was counted ran there too, though no sample may have fallen in it. */
    for (Id id = 0; run->hosts->len > 1 && id < rows_in(run->counts); id++) {
        const Count *count = run_count(run, id);
        const Id host = run_process(run, count->process)->host;

        seen[count->function] = true;
        add_host(&hosts[count->function], run_host(run, host), cpus[host]);
    }
    for (Id id = 0; id < rows_in(run->functions); id++)
        if (!seen[id])
            hosts[id] = whole;
    return hosts;
}

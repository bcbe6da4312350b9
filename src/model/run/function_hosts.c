#include "model/run/function_hosts.h"

#include "arch/host.h"

const Architecture *architecture_of_function(const Run *run, Id function)
{
    return architecture_named(run_module(run, run_function(run, function)->module)->architecture)
               ?: &HOST_ARCHITECTURE;
}

static void add_host(FunctionHosts *hosts, const Host *host)
{
    if (host->vector_bits > 0 && (!hosts->narrowest || host->vector_bits < hosts->narrowest->vector_bits))
        hosts->narrowest = host;
}

FunctionHosts *function_hosts_find(const RunModel *model)
{
    const Run *run = model->run;
    FunctionHosts *hosts = g_new0(FunctionHosts, run->functions->len), whole = {0};
    g_autofree bool *seen = g_new0(bool, run->functions->len);

    for (int i = 0; i < model->totals.threads; i++) {
        const Id id = model->thread_order[i];
        const Id host = run_process(run, run_thread(run, id)->process)->host;

        add_host(&whole, run_host(run, host));
        for (Id row = model->threads[id].first_time; run->hosts->len > 1 && row < model->threads[id].end_time;
             row++) {
            const Id function = run_model_leaf(model, run_stack_time(run, row)->stack);

            seen[function] = true;
            add_host(&hosts[function], run_host(run, host));
        }
    }

    /* Code that was counted ran there too, though no sample may have fallen in it. */
    for (Id id = 0; run->hosts->len > 1 && id < rows_in(run->counts); id++) {
        const Count *count = run_count(run, id);
        const Id host = run_process(run, count->process)->host;

        seen[count->function] = true;
        add_host(&hosts[count->function], run_host(run, host));
    }
    for (Id id = 0; id < rows_in(run->functions); id++)
        if (!seen[id])
            hosts[id] = whole;
    return hosts;
}

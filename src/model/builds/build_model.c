#include "model/builds/build_model.h"

#include "model/figures.h"

CacheUse build_cache_use(const Build *build)
{
    CacheUse use = {0};

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (job->kind == JOB_COMPILE && job->cache_hit != NONE) {
            use.compiles++;
            use.hits += job->cache_hit == 1;
        }
    }
    return use;
}

int64_t build_wall_ns(const BuildModel *model)
{
    const int64_t wall_ns = model->build->facts.wall_ns;

    return wall_ns == NONE ? model->totals.span_ns : wall_ns;
}

double build_cpu_use_pct(const BuildModel *model)
{
    return percent_of(model->totals.cpu_ns, build_wall_ns(model)) /
           or_unknown(build_overview(model->build)->cpus);
}

int64_t component_cpu_ns(const ComponentTotals *totals)
{
    return totals->user_ns < 0 && totals->kernel_ns < 0 ? NONE
                                                        : MAX(totals->user_ns, 0) + MAX(totals->kernel_ns, 0);
}

double component_concurrency(const ComponentTotals *totals)
{
    const int64_t span_ns = totals->last_end_ns - totals->first_start_ns;

    return span_ns > 0 ? (double)totals->wall_sum_ns / (double)span_ns : 0;
}

GArray *build_components(const BuildModel *model)
{
    const Overview *overview = build_overview(model->build);
    const ComponentTotals tools = {.user_ns = overview->tools_user_ns,
                                   .kernel_ns = overview->tools_kernel_ns,
                                   .max_rss_kb = overview->tools_max_rss_kb,
                                   .peak_rss_kb = model->tools_peak_rss_kb};
    GArray *components = g_array_new(false, false, sizeof(Component));
    Id before = 0;

    for (Id id = 0; id < model->component_count; id++) {
        g_array_append_vals(components, &(Component){model->components[id], model->component_totals[id]}, 1);
        before += before == id && component_cpu_ns(&model->component_totals[id]) >= component_cpu_ns(&tools);
    }
    if (component_cpu_ns(&tools) > 0)
        g_array_insert_vals(components, before, &(Component){"(build tools)", tools, .is_tools = true}, 1);
    return components;
}

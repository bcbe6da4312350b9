#include "model/builds/memory_fit.h"

#include "model/builds/job_figures.h"

MemoryFit *memory_fit_new(const BuildModel *model)
{
    MemoryFit *fit = g_new0(MemoryFit, 1);

    fit->limit_kb =
        model->options.memory_kb > 0 ? model->options.memory_kb : build_overview(model->build)->memory_kb;
    fit->tools_kb = MAX(MAX(model->tools_peak_rss_kb, build_overview(model->build)->tools_max_rss_kb), 0);
    fit->largest = jobs_by_memory(model->build);
    if (fit->limit_kb == NONE || !fit->largest->len)
        return fit;

    int64_t free_kb = fit->limit_kb - fit->tools_kb;

    while (fit->jobs < fit->largest->len && ranked_job(fit->largest, fit->jobs)->figure <= free_kb)
        free_kb -= ranked_job(fit->largest, fit->jobs++)->figure;
    fit->kind = fit->jobs == fit->largest->len ? FIT_ALL_JOBS : fit->jobs ? FIT_SOME : FIT_NO_JOB;
    return fit;
}

void memory_fit_free(MemoryFit *fit)
{
    if (!fit)
        return;
    g_array_unref(fit->largest);
    g_free(fit);
}

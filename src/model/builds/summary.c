/* The summary of a build. */
#include "model/summary.h"
#include "model/builds/job_figures.h"
#include "model/builds/timeline.h"
#include "model/figures.h"

static void add_size(GArray *summary, const BuildModel *model)
{
    const BuildTotals *totals = &model->totals;
    const Overview *overview = build_overview(model->build);
    const CacheUse cache = build_cache_use(model->build);

    summary_add(summary, "wall_s", to_seconds(build_wall_ns(model)), "s", "wall time of the build");
    summary_add(summary, "span_s", to_seconds(totals->span_ns), "s", "first job's start to last job's end");
    summary_add(summary, "wall_sum_s", to_seconds(totals->wall_sum_ns), "s", "sum of the jobs' wall times");
    summary_add(summary, "cpu_s", to_seconds(totals->cpu_ns), "s", "CPU time of jobs and build tools");
    summary_add(summary, "jobs", model->build->jobs->len, NULL, "commands that the build tools ran");
    summary_add(summary, "failed_jobs", totals->failed_jobs, NULL, "those that failed or were killed");
    summary_add(summary, "processes", or_unknown(overview->processes), NULL, "in jobs and build tools");
    summary_add(summary, "cached_compiles", cache.compiles ? (double)cache.compiles : NAN, NULL,
                "compiles through a compiler cache");
    summary_add(summary, "cache_hits", cache.compiles ? (double)cache.hits : NAN, NULL,
                "those that ran no compiler");
    summary_add(summary, "exit_status", or_unknown(model->build->facts.exit_status), NULL, "of the command");
    summary_add(summary, "signal", or_unknown(model->build->facts.signal), NULL, "that ended the command");
    summary_add(summary, "approximate", overview->observation == SEEN_POLLED, NULL,
                "1 if processes were polled, not traced");
}

static void add_schedule(GArray *summary, const BuildModel *model)
{
    const BuildTotals *totals = &model->totals;
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    g_autoptr(GArray) stretches = timeline_lone_stretches(model->build);

    summary_add(summary, "cpus", or_unknown(build_overview(model->build)->cpus), NULL,
                "that the build could use");
    summary_add(summary, "cpu_use_pct", build_cpu_use_pct(model), "%", "CPU time / (wall time × CPUs)");
    summary_add(summary, "avg_concurrency", ratio_of((double)totals->wall_sum_ns, (double)totals->span_ns),
                "jobs", "wall_sum_s / span_s");
    summary_add(summary, "peak_concurrency", totals->peak_concurrency, NULL, "most jobs at one instant");
    summary_add(summary, "alone_s", to_seconds(timeline_lone_ns(stretches)), "s",
                "while one job ran and cores idled");
    summary_add(summary, "critical_path_s", to_seconds(path->wall_ns), "s",
                "longest chain of dependent jobs");
    summary_add(summary, "critical_path_jobs", path->jobs->len, NULL, "jobs in that chain");
    summary_add(summary, "critical_path_inferred", path->inferred, NULL, "0 if it is from ninja's graph");
}

static void add_memory(GArray *summary, const BuildModel *model)
{
    g_autoptr(MemoryFit) fit = memory_fit_new(model);
    const bool is_limited = fit->kind == FIT_SOME || fit->kind == FIT_NO_JOB;

    summary_add(summary, "peak_total_rss_mb", to_megabytes(model->totals.peak_rss_kb), "MiB",
                "most memory at one instant (sampled)");
    summary_add(summary, "largest_job_mb",
                fit->largest->len ? to_megabytes(ranked_job(fit->largest, 0)->figure) : NAN, "MiB",
                "peak memory of the largest job");
    summary_add(summary, "memory_limit_mb", to_megabytes(fit->limit_kb), "MiB",
                model->options.memory_kb > 0 ? "from --memory" : "of the machine, or of its cgroup");
    summary_add(summary, "max_parallel_jobs", is_limited ? (double)fit->jobs : NAN, NULL,
                "largest -j that is sure to fit in it");
    summary_add(summary, "all_jobs_fit", fit->kind == FIT_UNKNOWN ? NAN : (double)!is_limited, NULL,
                "1 if any -j fits");
}

GArray *summary_of_build(const BuildModel *model)
{
    GArray *summary = g_array_new(false, false, sizeof(SummaryFigure));

    add_size(summary, model);
    add_schedule(summary, model);
    add_memory(summary, model);
    return summary;
}

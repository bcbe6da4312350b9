/* The table `summary` of a build: a row for each figure that describes it as a whole. */
#include "model/builds/critical_path.h"
#include "model/builds/job_figures.h"
#include "model/builds/memory_fit.h"
#include "model/builds/timeline.h"
#include "model/figures.h"
#include "tables/builds/build_tables.h"
#include "tables/common_tables.h"

static void add_size(Table *table, const BuildModel *model)
{
    const BuildTotals *totals = &model->totals;
    const Overview *overview = build_overview(model->build);
    const CacheUse cache = build_cache_use(model->build);

    summary_add(table, "wall_s", to_seconds(build_wall_ns(model)), "s", "wall time of the build");
    summary_add(table, "span_s", to_seconds(totals->span_ns), "s", "first job's start to last job's end");
    summary_add(table, "wall_sum_s", to_seconds(totals->wall_sum_ns), "s", "sum of the jobs' wall times");
    summary_add(table, "cpu_s", to_seconds(totals->cpu_ns), "s", "CPU time of jobs and build tools");
    summary_add(table, "jobs", model->build->jobs->len, NULL, "commands that the build tools ran");
    summary_add(table, "failed_jobs", totals->failed_jobs, NULL, "those that failed or were killed");
    summary_add(table, "processes", or_unknown(overview->processes), NULL, "in jobs and build tools");
    summary_add(table, "cached_compiles", cache.compiles ? (double)cache.compiles : NAN, NULL,
                "compiles through a compiler cache");
    summary_add(table, "cache_hits", cache.compiles ? (double)cache.hits : NAN, NULL,
                "those that ran no compiler");
    summary_add(table, "exit_status", or_unknown(model->build->facts.exit_status), NULL, "of the command");
    summary_add(table, "signal", or_unknown(model->build->facts.signal), NULL, "that ended the command");
    summary_add(table, "approximate", overview->observation == SEEN_POLLED, NULL,
                "1 if processes were polled, not traced");
}

static void add_schedule(Table *table, const BuildModel *model)
{
    const BuildTotals *totals = &model->totals;
    const double cpus = or_unknown(build_overview(model->build)->cpus);
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    g_autoptr(GArray) stretches = timeline_lone_stretches(model->build);

    summary_add(table, "cpus", cpus, NULL, "that the build could use");
    summary_add(table, "cpu_use_pct", percent_of(totals->cpu_ns, build_wall_ns(model)) / cpus, "%",
                "CPU time / (wall time × CPUs)");
    summary_add(table, "avg_concurrency", ratio_of((double)totals->wall_sum_ns, (double)totals->span_ns),
                "jobs", "wall_sum_s / span_s");
    summary_add(table, "peak_concurrency", totals->peak_concurrency, NULL, "most jobs at one instant");
    summary_add(table, "alone_s", to_seconds(timeline_lone_ns(stretches)), "s",
                "while one job ran and cores idled");
    summary_add(table, "critical_path_s", to_seconds(path->wall_ns), "s", "longest chain of dependent jobs");
    summary_add(table, "critical_path_jobs", path->jobs->len, NULL, "jobs in that chain");
    summary_add(table, "critical_path_inferred", path->inferred, NULL, "0 if it is from ninja's graph");
}

static void add_memory(Table *table, const BuildModel *model)
{
    g_autoptr(MemoryFit) fit = memory_fit_new(model);
    const bool is_limited = fit->kind == FIT_SOME || fit->kind == FIT_NO_JOB;

    summary_add(table, "peak_total_rss_mb", to_megabytes(model->totals.peak_rss_kb), "MiB",
                "most memory at one instant (sampled)");
    summary_add(table, "largest_job_mb",
                fit->largest->len ? to_megabytes(ranked_job(fit->largest, 0)->figure) : NAN, "MiB",
                "peak memory of the largest job");
    summary_add(table, "memory_limit_mb", to_megabytes(fit->limit_kb), "MiB",
                model->options.memory_kb > 0 ? "from --memory" : "of the machine, or of its cgroup");
    summary_add(table, "max_parallel_jobs", is_limited ? (double)fit->jobs : NAN, NULL,
                "largest -j that is sure to fit in it");
    summary_add(table, "all_jobs_fit", fit->kind == FIT_UNKNOWN ? NAN : (double)!is_limited, NULL,
                "1 if any -j fits");
}

Table *build_summary_table(const BuildModel *model)
{
    Table *table = summary_new();

    add_size(table, model);
    add_schedule(table, model);
    add_memory(table, model);
    return table;
}

/* The findings of a build: what bounds its wall time, and how many jobs fit in memory. */
#include <inttypes.h>

#include "model/builds/job_figures.h"
#include "model/builds/timeline.h"
#include "model/figures.h"
#include "model/findings/finding.h"
#include "model/words.h"

/* Percentages of the wall time, or of what the cores could have done in it. */
enum { MOST_PCT = 80, NOTABLE_PCT = 10 };

/* Says what bounds the wall time. Returns whether the critical path does. */
static bool find_bound(GPtrArray *findings, const BuildModel *model, const CriticalPath *path,
                       const MemoryFit *fit)
{
    const int64_t cpus = build_overview(model->build)->cpus;
    const int64_t slots = fit->kind == FIT_SOME || fit->kind == FIT_NO_JOB ? MIN(cpus, fit->jobs) : cpus;
    const int peak = model->totals.peak_concurrency;
    const double path_pct = percent_of(path->wall_ns, build_wall_ns(model));
    const bool cores_idled = build_cpu_use_pct(model) < MOST_PCT;

    /* Jobs that take turns for want of slots look like a chain, unless the dependencies are known. */
    const bool is_bound = path_pct >= MOST_PCT && (!path->inferred || cores_idled);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "Critical path%s: %s in %s, %.0f%% of the wall time.",
                    path->inferred ? " (inferred)" : "", words_duration(path->wall_ns).text,
                    words_count(path->jobs->len, "job", "jobs").text, path_pct);

    if (peak < slots && cores_idled && (path->inferred || !is_bound))
        g_string_append_printf(text, " At most %s at once: try -j%" PRId64 ".",
                               words_count(peak, "job ran", "jobs ran").text, slots);
    else if (is_bound)
        g_string_append_printf(text, " More cores would gain little: shorten or split %s.",
                               job_short_name(model->build, path->longest).text);
    else if (build_cpu_use_pct(model) >= MOST_PCT)
        g_string_append(text, " The cores were busy: more of them should help.");
    else if (cores_idled &&
             percent_of(model->totals.wall_sum_ns, build_wall_ns(model)) >= MOST_PCT * (double)cpus)
        g_string_append(text,
                        " There were jobs for all cores, but they waited: for I/O, or for other programs.");
    words_say(findings, "%s", text->str);
    return is_bound;
}

static void find_lone_jobs(GPtrArray *findings, const BuildModel *model)
{
    g_autoptr(GArray) stretches = timeline_lone_stretches(model->build);
    const int64_t alone_ns = timeline_lone_ns(stretches);
    const double alone_pct = percent_of(alone_ns, build_wall_ns(model));

    if (!stretches->len || model->totals.peak_concurrency < 2 || alone_pct < NOTABLE_PCT)
        return;

    const LoneStretch *longest = &g_array_index(stretches, LoneStretch, 0);

    words_say(findings, "One job ran alone for %s (%.0f%%); longest, %s for %s.",
              words_duration(alone_ns).text, alone_pct, job_short_name(model->build, longest->job).text,
              words_duration(longest->end_ns - longest->start_ns).text);
}

static void find_memory_limit(GPtrArray *findings, const BuildModel *model, const MemoryFit *fit)
{
    if (!fit->largest->len)
        return;

    const RankedJob *largest = ranked_job(fit->largest, 0);
    const Words limit = words_memory(fit->limit_kb);
    const char *whose = model->options.memory_kb > 0 ? "" : "the machine's ";
    g_autoptr(GString) text = g_string_new("Memory: ");

    if (fit->kind == FIT_ALL_JOBS)
        g_string_append_printf(text, "any -j fits in %s%s, as all jobs do at once.", whose, limit.text);
    else if (fit->kind == FIT_SOME)
        g_string_append_printf(text, "up to -j%u is sure to fit in %s%s.", fit->jobs, whose, limit.text);
    else if (fit->kind == FIT_NO_JOB)
        g_string_append_printf(text, "not even -j1 fits in %s%s.", whose, limit.text);
    else
        g_string_append(text, "--memory SIZE gives the -j that fits.");
    words_say(findings, "%s The largest job is %s (%s).", text->str,
              job_short_name(model->build, largest->job).text, words_memory(largest->figure).text);
}

static void find_cache_use(GPtrArray *findings, const Build *build)
{
    const CacheUse use = build_cache_use(build);

    if (use.compiles)
        words_say(findings, "Compiler cache: %" PRId64 " of %s ran no compiler.", use.hits,
                  words_count(use.compiles, "compile", "compiles").text);
}

const char *build_find(GPtrArray *findings, const BuildModel *model)
{
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    g_autoptr(MemoryFit) fit = memory_fit_new(model);
    const int64_t cpus = build_overview(model->build)->cpus;
    const bool has_schedule = model->build->jobs->len > 1 && build_wall_ns(model) > 0;
    const bool is_path_bound = has_schedule && find_bound(findings, model, path, fit);

    find_lone_jobs(findings, model);
    find_memory_limit(findings, model, fit);
    find_cache_use(findings, model->build);
    if (fit->kind == FIT_NO_JOB || (fit->kind == FIT_SOME && fit->jobs < cpus))
        return "largest";
    return is_path_bound ? "critical-path" : "components";
}

/* Chooses what the first screen says of a build: its size, its costliest components and jobs, what bounds its
 * wall time, and how many jobs fit in memory. */
#include "tables/builds/screen_build.h"

#include <inttypes.h>

#include "model/builds/critical_path.h"
#include "model/builds/job_figures.h"
#include "model/builds/memory_fit.h"
#include "model/builds/timeline.h"
#include "model/figures.h"
#include "model/words.h"
#include "tables/builds/build_tables.h"

enum { TOP_COMPONENTS = 8, TOP_JOBS = 4 };

/* Shares of the wall time, or of what the cores could have done in it. */
enum { MOST_PCT = 80, NOTABLE_PCT = 10 };

/* clang-format off */
#define FIGURE(name, title, places, more) \
    {.key = name, .short_title = title, .type = COLUMN_REAL, .decimals = places, .flags = IN_TEXT | (more)}
/* clang-format on */

/* A narrow terminal loses the last columns first. */
static const Column component_columns[] = {
    FIGURE("cpu_pct", "CPU %", 1, 0),
    {.key = "component", .short_title = "Component", .flags = IN_TEXT | IS_LABEL},
    FIGURE("cpu_s", "CPU s", 2, 0),
    FIGURE("span_s", "Span s", 2, 0),
    {.key = "jobs", .short_title = "Jobs", .type = COLUMN_INTEGER, .flags = IN_TEXT | BLANK_IF_NONE},
    FIGURE("max_rss_mb", "Max MiB", 0, 0),
    FIGURE("avg_concurrency", "At once", 1, 0),
};

static const Column job_columns[] = {
    FIGURE("build_pct", "Wall %", 1, 0),
    {.key = "name", .short_title = "Slowest jobs", .flags = IN_TEXT | IS_LABEL | CUT_START},
    FIGURE("wall_s", "Wall s", 2, 0),
    FIGURE("max_rss_mb", "Max MiB", 0, 0),
    {.key = "remark", .short_title = "Path", .flags = IN_TEXT | BLANK_IF_NONE},
    {.key = "component", .short_title = "Component", .flags = IN_TEXT},
};

/* The share of the cores' time that the build used; NaN if they are not known. */
static double cpu_use_pct(const BuildModel *model)
{
    return percent_of(model->totals.cpu_ns, build_wall_ns(model)) /
           or_unknown(build_overview(model->build)->cpus);
}

static void add_headline(Screen *screen, const BuildModel *model)
{
    const BuildTotals *totals = &model->totals;

    screen_say(screen, screen->headline, "%s wall", words_duration(build_wall_ns(model)).text);
    screen_say(screen, screen->headline, "%s CPU", words_duration(totals->cpu_ns).text);
    screen_say(screen, screen->headline, "%s", words_count(model->build->jobs->len, "job", "jobs").text);
    if (isfinite(cpu_use_pct(model)))
        screen_say(screen, screen->headline, "%s %.0f%% busy",
                   words_count(build_overview(model->build)->cpus, "core", "cores").text, cpu_use_pct(model));
    if (totals->peak_rss_kb != NONE)
        screen_say(screen, screen->headline, "%s peak", words_memory(totals->peak_rss_kb).text);
    if (build_overview(model->build)->observation == SEEN_POLLED)
        screen_say(screen, screen->headline, "approximate");
    screen_add_ending(screen, &model->build->facts);
}

static void add_bar(Screen *screen, const BuildModel *model)
{
    enum { TOOLS = JOB_ARCHIVE + 1 };
    BarPart parts[] = {[JOB_OTHER] = {"other jobs"},
                       [JOB_COMPILE] = {"compile"},
                       [JOB_LINK] = {"link"},
                       [JOB_ARCHIVE] = {"archive"},
                       [TOOLS] = {"build tools", 100}};

    if (model->totals.cpu_ns <= 0)
        return;
    for (Id id = 0; id < rows_in(model->build->jobs); id++) {
        const Job *job = build_job(model->build, id);
        const double share = percent_of(MAX(job_cpu_ns(job), 0), model->totals.cpu_ns);

        parts[job->kind].percent += share;
        parts[TOOLS].percent -= share;
    }
    screen_set_bar(screen, parts, G_N_ELEMENTS(parts));
}

static Table *top_components(const BuildModel *model)
{
    g_autoptr(Table) all = components_table(model);
    Table *table = table_new(all->name, all->heading, component_columns, G_N_ELEMENTS(component_columns));
    const guint shown = all->rows->len <= TOP_COMPONENTS ? all->rows->len : TOP_COMPONENTS - 1;
    double other_s = 0, other_jobs = 0;

    for (guint row = 0; row < all->rows->len; row++) {
        const double cpu_s = 60 * table_number(all, row, "cpu_sum_min"),
                     jobs = fmax(table_number(all, row, "jobs"), 0);

        if (row >= shown) {
            other_s += cpu_s;
            other_jobs += jobs;
            continue;
        }
        table_add_row(table, (RowShape){0});
        table_set_real(table, "cpu_pct", 100 * ratio_of(cpu_s, to_seconds(model->totals.cpu_ns)));
        table_set_text(table, "component", table_text(all, row, "component"));
        table_set_real(table, "cpu_s", cpu_s);
        table_set_real(table, "span_s", 60 * table_number(all, row, "wall_time_span_min"));
        table_set_integer(table, "jobs", (int64_t)jobs);
        table_set_real(table, "max_rss_mb", table_number(all, row, "max_rss_mb"));
        table_set_real(table, "avg_concurrency", table_number(all, row, "avg_concurrency"));
    }
    if (shown < all->rows->len) {
        table_add_row(table, (RowShape){0});
        table_set_real(table, "cpu_pct", 100 * ratio_of(other_s, to_seconds(model->totals.cpu_ns)));
        table_set_text(table, "component", table_keep(table, "(%u more)", all->rows->len - shown));
        table_set_real(table, "cpu_s", other_s);
        table_set_integer(table, "jobs", (int64_t)other_jobs);
    }
    return table;
}

static Table *top_jobs(const BuildModel *model, const CriticalPath *path)
{
    g_autoptr(GArray) slowest = jobs_by_wall_time(model->build);
    Table *table = table_new("slowest", "Slowest Jobs", job_columns, G_N_ELEMENTS(job_columns));

    for (guint i = 0; i < MIN(slowest->len, TOP_JOBS); i++) {
        const RankedJob *job = ranked_job(slowest, i);

        job_add_row(table, model, job->job);
        table_set_real(table, "build_pct", percent_of(job->figure, build_wall_ns(model)));
        table_set_real(table, "wall_s", to_seconds(job->figure));
        table_set_real(table, "max_rss_mb", to_megabytes(build_job(model->build, job->job)->max_rss_kb));
        table_set_text(table, "remark", critical_path_has(path, job->job) ? "critical" : NULL);
    }
    return table;
}

/* Findings */

/* Says what bounds the wall time. Returns whether the critical path does. */
static bool find_bound(Screen *screen, const BuildModel *model, const CriticalPath *path,
                       const MemoryFit *fit)
{
    const int64_t cpus = build_overview(model->build)->cpus;
    const int64_t slots = fit->kind == FIT_SOME || fit->kind == FIT_NO_JOB ? MIN(cpus, fit->jobs) : cpus;
    const int peak = model->totals.peak_concurrency;
    const double path_pct = percent_of(path->wall_ns, build_wall_ns(model));
    const bool cores_idled = cpu_use_pct(model) < MOST_PCT;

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
    else if (cpu_use_pct(model) >= MOST_PCT)
        g_string_append(text, " The cores were busy: more of them should help.");
    else if (cores_idled &&
             percent_of(model->totals.wall_sum_ns, build_wall_ns(model)) >= MOST_PCT * (double)cpus)
        g_string_append(text,
                        " There were jobs for all cores, but they waited: for I/O, or for other programs.");
    screen_say(screen, screen->findings, "%s", text->str);
    return is_bound;
}

static void find_lone_jobs(Screen *screen, const BuildModel *model)
{
    g_autoptr(GArray) stretches = timeline_lone_stretches(model->build);
    const int64_t alone_ns = timeline_lone_ns(stretches);
    const double alone_pct = percent_of(alone_ns, build_wall_ns(model));

    if (!stretches->len || model->totals.peak_concurrency < 2 || alone_pct < NOTABLE_PCT)
        return;

    const LoneStretch *longest = &g_array_index(stretches, LoneStretch, 0);

    screen_say(screen, screen->findings, "One job ran alone for %s (%.0f%%); longest, %s for %s.",
               words_duration(alone_ns).text, alone_pct, job_short_name(model->build, longest->job).text,
               words_duration(longest->end_ns - longest->start_ns).text);
}

static void find_memory_limit(Screen *screen, const BuildModel *model, const MemoryFit *fit)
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
    screen_say(screen, screen->findings, "%s The largest job is %s (%s).", text->str,
               job_short_name(model->build, largest->job).text, words_memory(largest->figure).text);
}

static void find_cache_use(Screen *screen, const Build *build)
{
    const CacheUse use = build_cache_use(build);

    if (use.compiles)
        screen_say(screen, screen->findings, "Compiler cache: %" PRId64 " of %s ran no compiler.", use.hits,
                   words_count(use.compiles, "compile", "compiles").text);
}

/* Returns the options that show most about what holds this build up. */
static const char *add_jobs(Screen *screen, const BuildModel *model)
{
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    g_autoptr(MemoryFit) fit = memory_fit_new(model);
    const int64_t cpus = build_overview(model->build)->cpus;

    add_bar(screen, model);
    screen_add_table(screen, top_components(model));
    screen_add_table(screen, top_jobs(model, path));

    const bool has_schedule = model->build->jobs->len > 1 && build_wall_ns(model) > 0;
    const bool is_path_bound = has_schedule && find_bound(screen, model, path, fit);

    find_lone_jobs(screen, model);
    find_memory_limit(screen, model, fit);
    find_cache_use(screen, model->build);
    if (fit->kind == FIT_NO_JOB || (fit->kind == FIT_SOME && fit->jobs < cpus))
        return "--table largest";
    return is_path_bound ? "--table critical-path" : "--table components";
}

Screen *screen_of_build(const BuildModel *model, const char *directory)
{
    const Facts *facts = &model->build->facts;
    Screen *screen = screen_new(facts->command ?: facts->name ?: "");
    g_autoptr(Table) warnings = build_warnings_table(model);

    add_headline(screen, model);
    screen_add_warnings(screen, warnings);
    screen_close(screen, directory, model->build->jobs->len ? add_jobs(screen, model) : "--table summary");
    return screen;
}

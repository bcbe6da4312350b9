/* What depends on overlap comes from sweeps through time, which need one sort of the starts and one of the
 * ends. */
#include "model/builds/totals.h"

#include <stdlib.h>

#include "model/figures.h"

typedef struct {
    int64_t time_ns;
    Id job;
} Event;

static ComponentTotals *totals_of(const BuildModel *model, Id job)
{
    return &model->component_totals[model->job_components[job]];
}

/* Sums */

static int64_t add_measured(int64_t sum, int64_t value)
{
    return value < 0 ? sum : MAX(sum, 0) + value;
}

static void add_job(ComponentTotals *totals, const Job *job)
{
    if (totals->jobs++ == 0) {
        totals->first_start_ns = totals->last_end_ns = job->start_ns;
        totals->user_ns = totals->kernel_ns = totals->max_rss_kb = totals->peak_rss_kb = NONE;
        totals->peak_concurrency = 1; /* even if its jobs took no time */
    }
    totals->first_start_ns = MIN(totals->first_start_ns, job->start_ns);
    totals->last_end_ns = MAX(totals->last_end_ns, job->start_ns + job_wall_ns(job));
    totals->wall_sum_ns += job_wall_ns(job);
    totals->user_ns = add_measured(totals->user_ns, job->user_ns);
    totals->kernel_ns = add_measured(totals->kernel_ns, job->kernel_ns);
    totals->max_rss_kb = MAX(totals->max_rss_kb, job->max_rss_kb);
    totals->failed_jobs += job_failed(job);
}

static void add_jobs(BuildModel *model)
{
    const Overview *overview = build_overview(model->build);
    ComponentTotals all = {0};

    for (Id id = 0; id < rows_in(model->build->jobs); id++) {
        add_job(totals_of(model, id), build_job(model->build, id));
        add_job(&all, build_job(model->build, id));
    }
    model->totals = (BuildTotals){
        .span_ns = all.last_end_ns - all.first_start_ns,
        .wall_sum_ns = all.wall_sum_ns,
        .cpu_ns = MAX(all.user_ns, 0) + MAX(all.kernel_ns, 0) + MAX(overview->tools_user_ns, 0) +
                  MAX(overview->tools_kernel_ns, 0),
        .peak_rss_kb = NONE,
        .peak_concurrency = all.peak_concurrency,
        .failed_jobs = all.failed_jobs,
    };
    model->tools_peak_rss_kb = NONE;
}

/* Overlap */

static int compare_events(const void *first, const void *second)
{
    return COMPARE(((const Event *)first)->time_ns, ((const Event *)second)->time_ns);
}

/* The starts or the ends of the jobs that took any time, in order, and then one at the end of time. */
static Event *list_events(const Build *build, bool ends)
{
    Event *events = g_new(Event, build->jobs->len + 1);
    size_t count = 0;

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (job_wall_ns(job) > 0)
            events[count++] = (Event){ends ? job->end_ns : job->start_ns, id};
    }
    qsort(events, count, sizeof(Event), compare_events);
    events[count] = (Event){INT64_MAX, NONE};
    return events;
}

/* A job's weighted time is how much SHARE_NS, the integral of dt / (jobs running), grew while it ran. */
static void sweep_jobs(BuildModel *model, const Event *start, const Event *end)
{
    g_autofree int *running_in = g_new0(int, model->component_count);
    g_autofree double *share_at_start = g_new0(double, model->build->jobs->len);
    double share_ns = 0;
    int64_t now_ns = 0;
    int running = 0;

    while (end->job != NONE) {
        const bool starts = start->time_ns < end->time_ns;
        const Event *event = starts ? start++ : end++;
        ComponentTotals *totals = totals_of(model, event->job);
        int *running_here = &running_in[model->job_components[event->job]];

        if (running > 0)
            share_ns += (double)(event->time_ns - now_ns) / running;
        now_ns = event->time_ns;
        running += starts ? 1 : -1;
        *running_here += starts ? 1 : -1;
        if (starts)
            share_at_start[event->job] = share_ns;
        else
            totals->weighted_ns += share_ns - share_at_start[event->job];
        totals->peak_concurrency = MAX(totals->peak_concurrency, *running_here);
        model->totals.peak_concurrency = MAX(model->totals.peak_concurrency, running);
    }
}

/* Memory */

typedef struct {
    BuildModel *model;
    int64_t *by_job, *by_component;
    int64_t tools_kb, jobs_kb;
} Holdings;

static void hold(Holdings *holdings, Id job, int64_t rss_kb)
{
    if (job == NONE) {
        holdings->tools_kb = rss_kb;
        return;
    }

    const int64_t growth_kb = rss_kb - holdings->by_job[job];

    holdings->by_job[job] = rss_kb;
    holdings->by_component[holdings->model->job_components[job]] += growth_kb;
    holdings->jobs_kb += growth_kb;
}

static void note_peaks(const Holdings *holdings, Id job)
{
    BuildModel *model = holdings->model;
    int64_t *peak_kb = job == NONE ? &model->tools_peak_rss_kb : &totals_of(model, job)->peak_rss_kb;
    const int64_t held_kb =
        job == NONE ? holdings->tools_kb : holdings->by_component[model->job_components[job]];

    *peak_kb = MAX(*peak_kb, held_kb);
    model->totals.peak_rss_kb = MAX(model->totals.peak_rss_kb, holdings->tools_kb + holdings->jobs_kb);
}

/* The samples of one instant all count before a peak does: one job may have shrunk as another grew. */
static void sweep_memory(BuildModel *model, const Event *end)
{
    const Build *build = model->build;
    const Id count = rows_in(build->job_memory);
    g_autofree int64_t *by_job = g_new0(int64_t, build->jobs->len);
    g_autofree int64_t *by_component = g_new0(int64_t, model->component_count);
    Holdings holdings = {model, by_job, by_component};

    for (Id first = 0, next = 0; first < count; first = next) {
        const int64_t now_ns = build_memory(build, first)->time_ns;

        for (; end->job != NONE && end->time_ns <= now_ns; end++)
            hold(&holdings, end->job, 0);
        for (; next < count && build_memory(build, next)->time_ns == now_ns; next++) {
            const JobMemory *sample = build_memory(build, next);
            const Job *job = sample->job == NONE ? NULL : build_job(build, sample->job);

            if (!job || (now_ns < job->end_ns && job_wall_ns(job) > 0))
                hold(&holdings, sample->job, MAX(sample->rss_kb, 0));
        }
        for (Id id = first; id < next; id++)
            note_peaks(&holdings, build_memory(build, id)->job);
    }
}

/* Sampling misses short peaks, but the kernel's record of the largest process proves that much at least. */
static void raise_peaks(BuildModel *model)
{
    model->tools_peak_rss_kb = MAX(model->tools_peak_rss_kb, build_overview(model->build)->tools_max_rss_kb);
    model->totals.peak_rss_kb = MAX(model->totals.peak_rss_kb, model->tools_peak_rss_kb);
    for (Id id = 0; id < model->component_count; id++) {
        ComponentTotals *totals = &model->component_totals[id];

        totals->peak_rss_kb = MAX(totals->peak_rss_kb, totals->max_rss_kb);
        model->totals.peak_rss_kb = MAX(model->totals.peak_rss_kb, totals->peak_rss_kb);
    }
}

void totals_add_up(BuildModel *model)
{
    g_autofree Event *starts = list_events(model->build, false);
    g_autofree Event *ends = list_events(model->build, true);

    model->component_totals = g_new0(ComponentTotals, model->component_count);
    add_jobs(model);
    sweep_jobs(model, starts, ends);
    if (model->build->job_memory->len > 0) {
        sweep_memory(model, ends);
        raise_peaks(model);
    }
}

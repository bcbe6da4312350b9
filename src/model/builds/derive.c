/* Derives the model of a build: puts its jobs into components, and adds them up.
 *
 * What depends on overlap comes from sweeps through time, which need one sort of the starts and one of the
 * ends. */
#include <stdlib.h>
#include <string.h>

#include "model/builds/grouper.h"
#include "model/figures.h"

/* Components */

enum { MOST_RULES_NAMED = 5 };

typedef struct {
    const char *name;
    int64_t cpu_ns;
    Id first_id; /* before ranking */
    bool has_jobs;
} Contender;

/* The components in the order in which they were met. */
typedef struct {
    GArray *contenders;
    GHashTable *ids; /* by name */
} Roster;

static Contender *enlist(Roster *roster, const char *name)
{
    gpointer id;

    if (!g_hash_table_lookup_extended(roster->ids, name, NULL, &id)) {
        const Contender contender = {.name = name, .first_id = rows_in(roster->contenders)};

        id = GINT_TO_POINTER(contender.first_id);
        g_array_append_val(roster->contenders, contender);
        g_hash_table_insert(roster->ids, (gpointer)name, id);
    }
    return &g_array_index(roster->contenders, Contender, GPOINTER_TO_INT(id));
}

static int compare_contenders(gconstpointer first, gconstpointer second)
{
    const Contender *one = first, *other = second;

    if (one->cpu_ns != other->cpu_ns)
        return one->cpu_ns > other->cpu_ns ? -1 : 1;
    return one->has_jobs != other->has_jobs ? other->has_jobs - one->has_jobs
                                            : strcmp(one->name, other->name);
}

static void rank_components(BuildModel *model, GArray *contenders)
{
    g_autofree Id *ranks = g_new0(Id, contenders->len);

    g_array_sort(contenders, compare_contenders);
    model->component_count = rows_in(contenders);
    model->components = g_new(const char *, contenders->len);
    for (Id rank = 0; rank < model->component_count; rank++) {
        model->components[rank] = g_array_index(contenders, Contender, rank).name;
        ranks[g_array_index(contenders, Contender, rank).first_id] = rank;
    }
    for (Id job = 0; job < rows_in(model->build->jobs); job++)
        model->job_components[job] = ranks[model->job_components[job]];
}

/* Most artifacts of a topology have no part in any one build, so those are worth a word only if all miss. */
static char *describe_unused(const ComponentRules *rules, GHashTable *used)
{
    g_autoptr(GString) list = g_string_new(NULL);
    int count = 0;

    if (rules->is_topology)
        return g_hash_table_size(used) ? NULL
                                       : g_strdup("no artifact of the topology is named in any job's paths");
    for (guint i = 0; i < rules->list->len; i++) {
        const ComponentRule *rule = component_rule(rules, i);

        if (rule->glob && !g_hash_table_contains(used, rule) && count++ < MOST_RULES_NAMED)
            g_string_append_printf(list, "%s'%s' (line %d)", list->len ? ", " : "", rule->text, rule->line);
    }
    if (count > MOST_RULES_NAMED)
        g_string_append_printf(list, " and %d more", count - MOST_RULES_NAMED);
    return count ? g_strdup_printf("no job went to the rule%s %s", count == 1 ? "" : "s", list->str) : NULL;
}

static void assign_jobs(BuildModel *model)
{
    const ComponentRules *rules = model->options.rules;
    g_autoptr(GArray) contenders = g_array_new(false, false, sizeof(Contender));
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) used_rules = g_hash_table_new(NULL, NULL);
    Roster roster = {contenders, ids};

    for (guint i = 0; rules && i < rules->list->len; i++)
        enlist(&roster, component_rule(rules, i)->component);
    model->job_components = g_new0(Id, model->build->jobs->len);
    for (Id id = 0; id < rows_in(model->build->jobs); id++) {
        const Job *job = build_job(model->build, id);
        const Assignment assignment = grouper_assign(model->grouper, job);
        Contender *contender = enlist(&roster, assignment.component);

        contender->cpu_ns += MAX(job->user_ns, 0) + MAX(job->kernel_ns, 0);
        contender->has_jobs = true;
        model->job_components[id] = contender->first_id;
        if (assignment.rule)
            g_hash_table_add(used_rules, (gpointer)assignment.rule);
    }
    rank_components(model, contenders);
    if (rules && model->build->jobs->len > 0)
        model->unused_rules = describe_unused(rules, used_rules);
}

/* Sums */

typedef struct {
    int64_t time_ns;
    Id job;
} Event;

static ComponentTotals *totals_of(const BuildModel *model, Id job)
{
    return &model->component_totals[model->job_components[job]];
}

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

static void add_up(BuildModel *model)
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

BuildModel *build_model_new(const Build *build, const BuildOptions *options)
{
    BuildModel *model = g_new0(BuildModel, 1);

    model->build = build;
    if (options)
        model->options = *options;
    if (model->options.memory_kb == 0)
        model->options.memory_kb = MAX(build->facts.settings.memory_kb, 0);
    model->grouper = grouper_new(build, &model->options);
    assign_jobs(model);
    add_up(model);
    return model;
}

void build_model_free(BuildModel *model)
{
    grouper_free(model->grouper);
    g_free(model->components);
    g_free(model->job_components);
    g_free(model->component_totals);
    g_free(model->unused_rules);
    g_free(model);
}

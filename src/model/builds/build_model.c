#include "model/builds/build_model.h"

#include <string.h>

#include "model/builds/grouper.h"
#include "model/builds/totals.h"
#include "model/figures.h"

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

static void place_jobs(BuildModel *model)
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
        const Placement placement = grouper_place(model->grouper, job);
        Contender *contender = enlist(&roster, placement.component);

        contender->cpu_ns += MAX(job->user_ns, 0) + MAX(job->kernel_ns, 0);
        contender->has_jobs = true;
        model->job_components[id] = contender->first_id;
        if (placement.rule)
            g_hash_table_add(used_rules, (gpointer)placement.rule);
    }
    rank_components(model, contenders);
    if (rules && model->build->jobs->len > 0)
        model->unused_rules = describe_unused(rules, used_rules);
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
    place_jobs(model);
    totals_add_up(model);
    return model;
}

void build_model_free(BuildModel *model)
{
    if (!model)
        return;
    grouper_free(model->grouper);
    g_free(model->components);
    g_free(model->job_components);
    g_free(model->component_totals);
    g_free(model->unused_rules);
    g_free(model);
}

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

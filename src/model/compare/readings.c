/* Fills a comparison with what the views of runs, or of builds, say. */
#include "model/compare/code_figures.h"
#include "model/compare/matching.h"
#include "model/run/flat_profile.h"
#include "model/run/metric_model.h"
#include "model/summary.h"

static const char *const MAIN_METRICS[] = {"wall_s",
                                           "elapsed_s",
                                           "cpu_s",
                                           "ranks",
                                           "computing_threads",
                                           "peak_rss_mb",
                                           "flops",
                                           "gflops",
                                           "vectorized_pct",
                                           "parallel_efficiency_pct",
                                           "jobs",
                                           "critical_path_s",
                                           "peak_total_rss_mb",
                                           NULL};

/* The terminal leaves out a precision with less of the FLOPs. */
static const double LEAST_PRECISION_SHARE = 0.001;

static Item *add_value(Comparison *comparison, Subject subject, int member, const char *name,
                       const char *detail, double value)
{
    Item *item = comparison_item(comparison, subject, name, name, detail);

    item_add(item, member, value);
    return item;
}

static void read_summary(Comparison *comparison, int member, const GArray *summary)
{
    for (guint i = 0; i < summary->len; i++) {
        const SummaryFigure *figure = &g_array_index(summary, SummaryFigure, i);
        Item *item = add_value(comparison, SUBJECT_SUMMARY, member, figure->key, figure->unit, figure->value);

        item->is_main = g_strv_contains(MAIN_METRICS, item->name);
    }
}

/* The sum of both says something new only if both were used. */
static bool is_main_precision(const RunModel *model, Precision precision)
{
    const double sp = or_unknown(flops_of_precision(model, PRECISION_SINGLE).flops);
    const double dp = or_unknown(flops_of_precision(model, PRECISION_DOUBLE).flops);
    const double flops[] = {sp, dp, fmin(sp, dp)};

    return flops[precision] > LEAST_PRECISION_SHARE * (sp + dp);
}

static void read_flops(Comparison *comparison, int member, const RunModel *model, Precision precision)
{
    const PrecisionFlops flops = flops_of_precision(model, precision);
    const SummaryFigure figures[] = {
        {"flops", or_unknown(flops.flops)},
        {"total_gflops", flops.total_gflops, "GFLOPS"},
        {"scalar_gflops", flops.scalar_gflops, "GFLOPS"},
        {"vector_gflops", flops.vector_gflops, "GFLOPS"},
        {"vectorization_pct", flops.vector_pct, "%"},
        {"core_usage_pct", flops.peak_pct, "%"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        g_autofree char *name = g_strjoin(" ", flops.name, figures[i].key, NULL);
        Item *item = add_value(comparison, SUBJECT_FLOPS, member, name, figures[i].unit, figures[i].value);

        item->is_main |= is_main_precision(model, precision);
    }
}

/* A library has a category of its own only where it takes enough time. Adds to LUMPED those that ran in MODEL
 * without one. */
static void find_lumped_libraries(const RunModel *model, GHashTable *lumped)
{
    for (Id id = 0; id < rows_in(model->run->modules); id++) {
        const char *name = run_module(model->run, id)->name;
        bool is_lumped = model->module_ns[id] > 0;

        for (Id share = 0; share < model->share_count && is_lumped; share++)
            is_lumped = !g_str_equal(name, model->shares[share].name);
        if (is_lumped)
            g_hash_table_add(lumped, library_match_name(name));
    }
}

/* What is among the others in one experiment is so in all, or it would seem to come and go. */
static void read_categories(Comparison *comparison, const RunModel *const *views)
{
    g_autoptr(GHashTable) lumped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (int member = 0; member < comparison->member_count; member++)
        find_lumped_libraries(views[member], lumped);
    for (int member = 0; member < comparison->member_count; member++)
        for (Id id = 0; id < views[member]->share_count; id++) {
            const CategoryColumn *share = &views[member]->shares[id];
            g_autofree char *name = library_match_name(share->name);
            const bool is_other = share->category == CATEGORY_LIBRARY && g_hash_table_contains(lumped, name);

            add_value(comparison, SUBJECT_CATEGORIES, member,
                      is_other ? category_info(CATEGORY_OTHERS)->name : name, NULL,
                      to_seconds(share->cpu_ns));
        }
}

static Item *function_item(Comparison *comparison, int member, const RunModel *model, const Region *region,
                           Identities *identities)
{
    const Identity identity = region->function == NONE
                                  ? (Identity){UNSAMPLED_NAME, model->unsampled_name}
                                  : identities_function(identities, member, region->function);
    Item *item = comparison_item(comparison, SUBJECT_FUNCTIONS, identity.key, identity.name,
                                 flat_profile_module(model->flat, region));

    if (!item->place)
        item->place = g_strdup(identity.place);
    return item;
}

static void read_functions(Comparison *comparison, int member, const RunModel *model, Identities *identities)
{
    g_autofree Item **items = g_new0(Item *, model->flat->region_count);

    for (guint i = 0; i < model->flat->order->len; i++) {
        const Region *region = flat_profile_nth(model->flat, i);

        items[region - model->flat->regions] = function_item(comparison, member, model, region, identities);
    }
    measure_code(model, items, member);
}

static void read_libraries(Comparison *comparison, int member, const RunModel *model)
{
    for (Id id = 0; id < rows_in(model->run->modules); id++) {
        const Module *module = run_module(model->run, id);
        g_autofree char *name = library_match_name(module->name);

        if (module->kind == MODULE_LIBRARY)
            add_value(comparison, SUBJECT_LIBRARIES, member, name, module->path,
                      to_seconds(model->module_ns[id]));
    }
    add_value(comparison, SUBJECT_LIBRARIES, member, "kernel", NULL, to_seconds(model->totals.kernel_ns));
}

Comparison *comparison_of_runs(const RunModel *const *views, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);
    g_autoptr(Identities) identities = identities_new(views, count);

    for (int i = 0; i < count; i++) {
        const RunTotals *totals = &views[i]->totals;
        g_autoptr(GArray) summary = summary_of_run(views[i]);

        comparison->members[i] =
            (Member){comparison->members[i].side, to_seconds(totals->cpu_ns), (double)totals->samples,
                     totals->ranks, MAX(totals->computing_threads, 1)};
        read_summary(comparison, i, summary);
        for (Precision precision = 0; precision < PRECISION_COUNT; precision++)
            read_flops(comparison, i, views[i], precision);
        read_functions(comparison, i, views[i], identities);
        read_libraries(comparison, i, views[i]);
    }
    read_categories(comparison, views);
    match_loops(comparison, views, identities);
    comparison_rank(comparison);
    return comparison;
}

/* A function's clones are one item, and may call each other: the largest stands for their callees. */
static void add_amounts(Item *item, int member, const Metric *metric, int64_t own, int64_t with_callees)
{
    double *figures = item->readings[member].figures;

    item->readings[member].present = true;
    figures[FIGURE_OWN] += metric_amount(metric, own);
    figures[FIGURE_VALUE] =
        fmax(fmax(figures[FIGURE_VALUE], metric_amount(metric, with_callees)), figures[FIGURE_OWN]);
}

Comparison *comparison_of_metric(const RunModel *const *models, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);
    g_autoptr(Identities) identities = identities_new(models, count);
    Item *whole = comparison_item(comparison, SUBJECT_FUNCTIONS, NULL, "(run)", NULL);

    comparison->by_metric = true;
    for (int i = 0; i < count; i++) {
        const MetricModel *model = models[i];
        const RunTotals *totals = &model->totals;

        comparison->members[i] =
            (Member){comparison->members[i].side, NAN, NAN, totals->ranks, MAX(totals->computing_threads, 1)};
        add_amounts(whole, i, model->metric, totals->cpu_ns, totals->cpu_ns);
        for (guint place = 0; place < model->flat->order->len; place++) {
            const Region *region = flat_profile_nth(model->flat, place);

            add_amounts(function_item(comparison, i, model, region, identities), i, model->metric,
                        region->cpu_ns, region->with_callees_ns);
        }
    }
    comparison_rank(comparison);
    return comparison;
}

static void read_components(Comparison *comparison, int member, const BuildModel *model)
{
    g_autoptr(GArray) components = build_components(model);

    for (guint i = 0; i < components->len; i++) {
        const Component *component = &g_array_index(components, Component, i);
        Item *item = add_value(comparison, SUBJECT_COMPONENTS, member, component->name, NULL,
                               to_seconds(component_cpu_ns(&component->totals)));

        item->readings[member].figures[FIGURE_JOBS] =
            component->is_tools ? NAN : (double)component->totals.jobs;
        item->readings[member].figures[FIGURE_MAX_RSS_MB] = to_megabytes(component->totals.max_rss_kb);
    }
}

Comparison *comparison_of_builds(const BuildModel *const *views, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);

    for (int i = 0; i < count; i++) {
        g_autoptr(GArray) summary = summary_of_build(views[i]);

        comparison->members[i].samples = NAN;
        read_summary(comparison, i, summary);
        read_components(comparison, i, views[i]);
    }
    comparison_rank(comparison);
    return comparison;
}

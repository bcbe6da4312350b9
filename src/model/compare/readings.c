/* Fills a comparison with what the views of runs, or of builds, say. */
#include "model/compare/code_figures.h"
#include "model/compare/matching.h"
#include "model/run/flat_profile.h"
#include "tables/builds/build_tables.h"
#include "tables/columns.h"
#include "tables/run/run_tables.h"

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

static void read_summary(Comparison *comparison, int member, const Table *summary)
{
    for (guint row = 0; row < summary->rows->len; row++) {
        Item *item = add_value(comparison, SUBJECT_SUMMARY, member, table_text(summary, row, "metric"),
                               table_text(summary, row, "unit"), table_number(summary, row, "value"));

        item->is_main = g_strv_contains(MAIN_METRICS, item->name);
    }
}

/* The rows are SP, DP and their sum, which says something new only if both were used. */
static bool is_main_precision(const Table *flops, guint row)
{
    const double sp = table_number(flops, 0, "flops"), dp = table_number(flops, 1, "flops");

    return (row == 0 ? sp : row == 1 ? dp : fmin(sp, dp)) > LEAST_PRECISION_SHARE * (sp + dp);
}

static void read_flops(Comparison *comparison, int member, const RunModel *model)
{
    static const char *const keys[] = {"flops",         "total_gflops",      "scalar_gflops",
                                       "vector_gflops", "vectorization_pct", "core_usage_pct"};
    g_autoptr(Table) flops = flops_table(model);

    for (guint row = 0; row < flops->rows->len; row++)
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            g_autofree char *name = g_strjoin(" ", table_text(flops, row, "precision"), keys[i], NULL);
            Item *item = add_value(comparison, SUBJECT_FLOPS, member, name,
                                   table_column(flops, table_find_column(flops, keys[i]))->unit,
                                   table_number(flops, row, keys[i]));

            item->is_main |= is_main_precision(flops, row);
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

static void read_functions(Comparison *comparison, int member, const RunModel *model, Identities *identities)
{
    g_autofree Item **items = g_new0(Item *, model->flat->region_count);

    for (guint i = 0; i < model->flat->order->len; i++) {
        const Region *region = flat_profile_nth(model->flat, i);
        const Identity identity = region->function == NONE
                                      ? (Identity){UNSAMPLED_NAME, UNSAMPLED_NAME}
                                      : identities_function(identities, member, region->function);
        Item *item = comparison_item(comparison, SUBJECT_FUNCTIONS, identity.key, identity.name,
                                     flat_profile_module(model->flat, region));

        if (!item->place)
            item->place = g_strdup(identity.place);
        items[region - model->flat->regions] = item;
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
        g_autoptr(Table) summary = summary_table(views[i]);

        comparison->members[i] =
            (Member){comparison->members[i].side, to_seconds(totals->cpu_ns), (double)totals->samples,
                     totals->ranks, MAX(totals->computing_threads, 1)};
        read_summary(comparison, i, summary);
        read_flops(comparison, i, views[i]);
        read_functions(comparison, i, views[i], identities);
        read_libraries(comparison, i, views[i]);
    }
    read_categories(comparison, views);
    match_loops(comparison, views, identities);
    comparison_rank(comparison);
    return comparison;
}

static void read_components(Comparison *comparison, int member, const Table *components)
{
    for (guint row = 0; row < components->rows->len; row++) {
        Item *item =
            add_value(comparison, SUBJECT_COMPONENTS, member, table_text(components, row, "component"), NULL,
                      60 * table_number(components, row, "cpu_sum_min"));

        item->readings[member].figures[FIGURE_JOBS] = table_number(components, row, "jobs");
        item->readings[member].figures[FIGURE_MAX_RSS_MB] = table_number(components, row, "max_rss_mb");
    }
}

Comparison *comparison_of_builds(const BuildModel *const *views, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);

    for (int i = 0; i < count; i++) {
        g_autoptr(Table) summary = build_summary_table(views[i]);
        g_autoptr(Table) components = components_table(views[i]);

        comparison->members[i].samples = NAN;
        read_summary(comparison, i, summary);
        read_components(comparison, i, components);
    }
    comparison_rank(comparison);
    return comparison;
}

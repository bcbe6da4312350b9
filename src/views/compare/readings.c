/* Fills a comparison with what the views of runs, or of builds, say. */
#include "views/build/build_tables.h"
#include "views/build/schedule_tables.h"
#include "views/columns.h"
#include "views/compare/matching.h"
#include "views/run_tables.h"

static const char *text_in(const Table *table, guint row, const char *key)
{
    const Cell *cell = table_cell(table, row, table_find_column(table, key));

    return cell->measured ? cell->text : NULL;
}

static double number_in(const Table *table, guint row, const char *key)
{
    const int column = table_find_column(table, key);
    const Cell *cell = table_cell(table, row, column);

    if (!cell->measured)
        return NAN;
    return table_column(table, column)->type == COLUMN_REAL ? cell->real : (double)cell->integer;
}

static void add_value(Comparison *comparison, Subject subject, int member, const char *name,
                      const char *detail, double value)
{
    item_add(comparison_item(comparison, subject, name, name, detail), member, value, NAN, NAN);
}

static void read_summary(Comparison *comparison, int member, const Table *summary)
{
    for (guint row = 0; row < summary->rows->len; row++)
        add_value(comparison, SUBJECT_SUMMARY, member, text_in(summary, row, "metric"),
                  text_in(summary, row, "unit"), number_in(summary, row, "value"));
}

static void read_flops(Comparison *comparison, int member, const RunView *view)
{
    static const char *const keys[] = {"flops",         "total_gflops",      "scalar_gflops",
                                       "vector_gflops", "vectorization_pct", "core_usage_pct"};
    g_autoptr(Table) flops = flops_table(view);

    for (guint row = 0; row < flops->rows->len; row++)
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            g_autofree char *name = g_strjoin(" ", text_in(flops, row, "precision"), keys[i], NULL);

            add_value(comparison, SUBJECT_FLOPS, member, name,
                      table_column(flops, table_find_column(flops, keys[i]))->unit,
                      number_in(flops, row, keys[i]));
        }
}

/* A library has a category of its own only where it takes enough time, so here they all count as one. */
static void read_categories(Comparison *comparison, int member, const RunView *view)
{
    for (Id id = 0; id < view->share_count; id++) {
        const Share *share = &view->shares[id];
        const bool is_other = share->category == CATEGORY_LIBRARY || share->category == CATEGORY_OTHERS;

        add_value(comparison, SUBJECT_CATEGORIES, member, is_other ? "Other libraries and rest" : share->name,
                  NULL, to_seconds(share->cpu_ns));
    }
}

static void read_functions(Comparison *comparison, int member, const RunView *view)
{
    for (guint i = 0; i < view->coverage->order->len; i++) {
        const Region *region = coverage_nth(view->coverage, i);
        const Function *function =
            region->function == NONE ? NULL : run_function(view->run, region->function);
        g_autofree char *name = function ? function_match_name(function) : g_strdup(UNSAMPLED_NAME);
        g_autofree char *module =
            function ? module_match_name(run_module(view->run, function->module)) : NULL;
        g_autofree char *key = g_strjoin("\n", name, module, NULL);

        item_add(comparison_item(comparison, SUBJECT_FUNCTIONS, key, name,
                                 coverage_module(view->coverage, region)),
                 member, to_seconds(region->cpu_ns), region->seconds.max,
                 region_known_flops(view, region, &region->inclusive));
    }
}

static void read_libraries(Comparison *comparison, int member, const RunView *view)
{
    for (Id id = 0; id < rows_in(view->run->modules); id++) {
        const Module *module = run_module(view->run, id);
        g_autofree char *name = module_match_name(module);

        if (module->kind == MODULE_LIBRARY)
            add_value(comparison, SUBJECT_LIBRARIES, member, name, module->path,
                      to_seconds(view->module_ns[id]));
    }
    add_value(comparison, SUBJECT_LIBRARIES, member, "kernel", NULL, to_seconds(view->totals.kernel_ns));
}

Comparison *comparison_of_runs(const RunView *const *views, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);

    for (int i = 0; i < count; i++) {
        const RunTotals *totals = &views[i]->totals;
        g_autoptr(Table) summary = summary_table(views[i]);

        comparison->members[i] =
            (Member){comparison->members[i].side, to_seconds(totals->cpu_ns), (double)totals->samples,
                     totals->ranks, MAX(totals->computing_threads, 1)};
        read_summary(comparison, i, summary);
        read_flops(comparison, i, views[i]);
        read_categories(comparison, i, views[i]);
        read_functions(comparison, i, views[i]);
        read_libraries(comparison, i, views[i]);
    }
    match_loops(comparison, views);
    comparison_rank(comparison);
    return comparison;
}

Comparison *comparison_of_builds(const BuildView *const *views, const char *const *names, int count)
{
    Comparison *comparison = comparison_new(names, count);

    for (int i = 0; i < count; i++) {
        g_autoptr(Table) summary = build_summary_table(views[i]);
        g_autoptr(Table) components = components_table(views[i]);

        comparison->members[i].samples = NAN;
        read_summary(comparison, i, summary);
        for (guint row = 0; row < components->rows->len; row++)
            add_value(comparison, SUBJECT_COMPONENTS, i, text_in(components, row, "component"), NULL,
                      60 * number_in(components, row, "cpu_sum_min"));
    }
    comparison_rank(comparison);
    return comparison;
}

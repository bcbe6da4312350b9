/* The table `metrics`: the flat profile of each metric other than CPU time, or of the chosen one. */
#include "model/run/flat_profile.h"
#include "model/run/metric_model.h"
#include "tables/columns.h"

/* Of each metric, the terminal shows this many functions. */
enum { MAIN_ROWS = 12 };

static const Column COLUMNS[] = {
    TEXT_COLUMN("metric", "Metric", "Metric", SHOWN, "its name, as in --metric"),
    TEXT_COLUMN("function", "Function", "Function", SHOWN | IS_LABEL, "its readable name"),
    TEXT_COLUMN("module", "Module", "Module", SHOWN, "the executable or library that holds it"),
    REAL_COLUMN("value", "Value", "Value", NULL, SHOWN, "over all threads, without its callees"),
    REAL_COLUMN("with_callees", "With Callees", "With callees", NULL, SHOWN,
                "the same with all that it calls"),
    TEXT_COLUMN("unit", "Unit", "Unit", SHOWN, "of those two: s, bytes or count"),
    REAL_COLUMN("value_pct", "Value (%)", "Value", "%", SHOWN, "the value's share of the whole run's"),
    REAL_COLUMN("with_callees_pct", "With Callees (%)", "With callees", "%", IN_MARKDOWN,
                "the same with its callees"),
};

static void add_metric(Table *table, const MetricModel *model)
{
    const FlatProfile *flat = model->flat;
    const char *kind = model->metric_kind;
    const char *name = table_keep(table, "%s%s%s", model->metric->name, kind ? ":" : "", kind ?: "");

    for (guint i = 0; i < flat->order->len && flat_profile_nth(flat, i)->with_callees_ns > 0; i++) {
        const Hotspot *hotspot = flat_profile_nth(flat, i);

        table_add_row(table, (RowShape){.minor = i >= MAIN_ROWS});
        table_lend_text(table, "metric", name);
        table_set_text(table, "function", flat_profile_name(flat, hotspot));
        table_set_text(table, "module", flat_profile_module(flat, hotspot));
        table_set_real(table, "value", metric_amount(model->metric, hotspot->cpu_ns));
        table_set_real(table, "with_callees", metric_amount(model->metric, hotspot->with_callees_ns));
        table_set_text(table, "unit", metric_unit(model->metric));
        table_set_real(table, "value_pct", percent_of(hotspot->cpu_ns, model->totals.cpu_ns));
        table_set_real(table, "with_callees_pct", percent_of(hotspot->with_callees_ns, model->totals.cpu_ns));
    }
}

static void fill(Table *table, const RunModel *model)
{
    if (model->metric)
        add_metric(table, model);
    for (Id id = 0; !model->metric && id < rows_in(model->run->metrics); id++) {
        g_autoptr(MetricModel) each = metric_model_new(model, id, NULL);

        add_metric(table, each);
    }
}

const TableType METRICS_TABLE = {
    "metrics",           "Metrics",
    COLUMNS_OF(COLUMNS), .help = "the functions by waiting, page faults and any other metric",
    .of_run = fill,
};

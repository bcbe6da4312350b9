/* The table `flops`, the run's arithmetic by precision; and `not-counted`, what is missing from it. */
#include "model/run/flops.h"
#include "model/run/names.h"
#include "tables/columns.h"

static const Column FLOPS_COLUMNS[] = {
    TEXT_COLUMN("precision", "Metric", "Precision", SHOWN | IS_LABEL, "SP, DP or SP + DP; x87 counts as DP"),
    TEXT_COLUMN("bound", "Bound", "Bound", IN_TEXT,
                "`exact`, or `at least` if arithmetic may have run that was not counted: see `not-counted`"),
    REAL_COLUMN("scalar_gflops", "Scalar (GFLOPS)", "Scalar", "GFLOPS", SHOWN | IF_ROOM,
                "billions of FLOPs in scalar instructions, for each second of elapsed time"),
    REAL_COLUMN("vector_gflops", "Vectorized (GFLOPS)", "Vector", "GFLOPS", SHOWN | IF_ROOM,
                "the same in vector instructions"),
    REAL_COLUMN("total_gflops", "Scalar + Vectorized (GFLOPS)", "Total", "GFLOPS", SHOWN, "their sum"),
    REAL_COLUMN("vectorization_pct", "Vectorization Ratio (%)", "Vector", "%", SHOWN,
                "the share of the counted FLOPs in vector instructions"),
    REAL_COLUMN("peak_gflops", "Peak (GFLOPS)", "Peak", "GFLOPS", SHOWN,
                "one core's peak × the cores in use"),
    REAL_COLUMN("core_usage_pct", "Average Core Usage (%)", "Usage", "%", SHOWN,
                "total_gflops / peak_gflops"),
    INTEGER_COLUMN("flops", "FLOPs", "FLOPs", IN_TEXT | IF_ROOM, "the operations counted, in all threads"),
    REAL_COLUMN("counted_pct", "Counted (%)", "Time counted", "%", IN_TEXT | IF_ROOM,
                "the share of user CPU time in code that was counted, or has no arithmetic; empty if some "
                "was not, and had no sample"),
};

static const Column UNCOUNTED_COLUMNS[] = {
    TEXT_COLUMN("id", "ID", "ID", ONLY_DATA, "the function's id in the table `loops`"),
    TEXT_COLUMN("function", "Function", "Function", SHOWN | IS_LABEL,
                "its readable name, or in brackets what may be missing as a whole"),
    TEXT_COLUMN("module", "Module", "Module", SHOWN | IF_ROOM, "the executable or library that holds it"),
    TEXT_COLUMN("reason", "Reason", "Reason", SHOWN, "why it was left alone"),
    REAL_COLUMN("time_s", "Time (s)", "Time", "s", SHOWN | IF_ROOM, "its user CPU time that was not counted"),
    REAL_COLUMN("time_pct", "Time (%)", "Time", "%", SHOWN, "that time's share of all user CPU time"),
    INTEGER_COLUMN("entries", "Entries", "Entries", IN_TEXT | IF_ROOM,
                   "how often it was entered, where that could be counted"),
};

static void add_precision(Table *table, const RunModel *model, Precision precision)
{
    const PrecisionFlops flops = flops_of_precision(model, precision);

    table_add_row(table, (RowShape){0});
    table_set_text(table, "precision", flops.name);
    table_set_real(table, "counted_pct", flops_known_pct(model->flops));
    if (model->flops->counted)
        table_set_text(table, "bound", flops_are_lower_bound(model->flops) ? "at least" : "exact");
    table_set_real(table, "scalar_gflops", flops.scalar_gflops);
    table_set_real(table, "vector_gflops", flops.vector_gflops);
    table_set_real(table, "total_gflops", flops.total_gflops);
    table_set_real(table, "vectorization_pct", flops.vector_pct);
    table_set_real(table, "peak_gflops", flops.peak_gflops);
    table_set_real(table, "core_usage_pct", flops.peak_pct);
    table_set_integer(table, "flops", flops.flops);
}

static void fill_flops(Table *table, const RunModel *model)
{
    const Flops *flops = model->flops;
    const Operations *total = &flops->total;

    table->legend = table_keep(table, "Run 1 - %s", table->run_name);
    if (!flops->wanted)
        table->note = FLOPS_OFF_NOTE;
    else if (flops_are_lower_bound(flops))
        table->note =
            "Totals are at least these, and shares are of the counted FLOPs: see --table not-counted.";
    else if (operations_flops(total) > 0 && isnan(flops->core_dp_gflops))
        table->note = "The peak of these cores was not measured: give it with --peak-gflops.";
    for (Precision precision = 0; precision < PRECISION_COUNT; precision++)
        add_precision(table, model, precision);
}

const TableType FLOPS_TABLE = {
    .name = "flops",
    .heading = "FLOPS Breakdown",
    .columns = COLUMNS_OF(FLOPS_COLUMNS),
    .help = "the floating-point operations a second, against the peak",
    .of_run = fill_flops,
};

static void add_function(Table *table, const RunModel *model, Id id)
{
    const Function *function = run_function(model->run, id);
    const FunctionFlops *flops = &model->flops->functions[id];

    table_add_row(table, (RowShape){0});
    table_take_text(table, "id", function_id(model->run, id));
    table_set_text(table, "function", function->name);
    table_set_text(table, "module", run_module(model->run, function->module)->name);
    table_set_text(table, "reason", flops->reason);
    table_set_integer(table, "entries", flops->misses ?: NONE);
    if (flops->uncounted_ns == 0)
        return;
    table_set_real(table, "time_s", to_seconds(flops->uncounted_ns));
    table_set_real(table, "time_pct", percent_of(flops->uncounted_ns, model->flops->user_ns));
}

/* A gap needs no row of its own if some of FUNCTIONS stand for it. */
static void add_gap(Table *table, const RunModel *model, const CountGap *gap, const Tally *functions)
{
    for (guint i = 0; i < functions->ids->len; i++)
        if (g_str_equal(model->flops->functions[tally_id(functions, i)].reason, gap->reason))
            return;
    table_add_row(table, (RowShape){0});
    table_set_text(table, "function", gap->code);
    table_set_text(table, "module", gap->file);
    table_set_text(table, "reason", gap->reason);
}

static void fill_not_counted(Table *table, const RunModel *model)
{
    g_autoptr(Tally) functions = flops_rank_uncounted(model);

    if (!model->flops->wanted)
        table->note = FLOPS_OFF_NOTE;
    for (guint i = 0; i < functions->ids->len; i++)
        add_function(table, model, tally_id(functions, i));
    for (Id id = 0; id < rows_in(model->run->functions); id++)
        if (model->flops->functions[id].misses && !model->flops->functions[id].uncounted_ns)
            add_function(table, model, id);
    for (guint i = 0; i < model->flops->gaps->len; i++)
        add_gap(table, model, &g_array_index(model->flops->gaps, CountGap, i), functions);
}

const TableType NOT_COUNTED_TABLE = {
    .name = "not-counted",
    .heading = "Code Not Counted",
    .columns = COLUMNS_OF(UNCOUNTED_COLUMNS),
    .help = "the code whose floating-point operations are unknown, and why",
    .of_run = fill_not_counted,
};

/* The tables `summary` and `warnings`, which have the same columns for runs and builds. */
#include <math.h>

#include "model/summary.h"
#include "model/warnings.h"
#include "model/words.h"
#include "tables/columns.h"

static const Column SUMMARY_COLUMNS[] = {
    TEXT_COLUMN("metric", "Metric", "Metric", SHOWN | IS_LABEL, "a name that never changes"),
    REAL_COLUMN("value", "Value", "Value", NULL, ONLY_DATA, "the figure; 1 for yes and 0 for no"),
    TEXT_COLUMN("rounded", "Value", "Value", SHOWN | NOT_IN_DATA, "the figure, for people"),
    TEXT_COLUMN("unit", "Unit", "Unit", SHOWN, "empty for a count"),
    TEXT_COLUMN("meaning", "Meaning", "Meaning", SHOWN, "what the figure is"),
};

static const Column WARNING_COLUMNS[] = {
    TEXT_COLUMN("code", "Code", "Code", SHOWN | IS_LABEL, "a word for scripts that never changes"),
    TEXT_COLUMN("message", "Message", "Message", SHOWN, "what is wrong"),
    TEXT_COLUMN("remedy", "Remedy", "Remedy", SHOWN, "what to do about it"),
};

/* Takes SUMMARY. */
static void add_summary(Table *table, GArray *summary)
{
    for (guint i = 0; i < summary->len; i++) {
        const SummaryFigure *figure = &g_array_index(summary, SummaryFigure, i);

        table_add_row(table, (RowShape){.minor = !isfinite(figure->value)});
        table_set_text(table, "metric", figure->key);
        table_set_real(table, "value", figure->value);
        if (isfinite(figure->value))
            table_set_text(table, "rounded", words_figure(figure->value, figure->unit).text);
        table_set_text(table, "unit", figure->unit);
        table_set_text(table, "meaning", figure->meaning);
    }
    g_array_unref(summary);
}

/* Takes WARNINGS. */
static void add_warnings(Table *table, Warnings *warnings)
{
    for (guint i = 0; i < warnings->all->len; i++) {
        const Warning *warning = warnings_at(warnings, i);

        table_add_row(table, (RowShape){0});
        table_set_text(table, "code", warning->code);
        table_set_text(table, "message", warning->message);
        table_set_text(table, "remedy", warning->remedy);
    }
    warnings_free(warnings);
}

static void fill_run_summary(Table *table, const RunModel *model)
{
    add_summary(table, summary_of_run(model));
}

const TableType SUMMARY_TABLE = {
    .name = "summary",
    .heading = "Summary",
    .columns = COLUMNS_OF(SUMMARY_COLUMNS),
    .help = "the size of the run, how far to trust it, and its parallel efficiency",
    .of_run = fill_run_summary,
};

static void fill_run_warnings(Table *table, const RunModel *model)
{
    add_warnings(table, warnings_of_run(model));
}

const TableType WARNINGS_TABLE = {
    .name = "warnings",
    .heading = "Warnings",
    .columns = COLUMNS_OF(WARNING_COLUMNS),
    .help = "what makes the figures less certain, and what to do about it",
    .of_run = fill_run_warnings,
};

static void fill_build_summary(Table *table, const BuildModel *model)
{
    add_summary(table, summary_of_build(model));
}

const TableType BUILD_SUMMARY_TABLE = {
    .name = "summary",
    .heading = "Summary",
    .columns = COLUMNS_OF(SUMMARY_COLUMNS),
    .help = "the size of the build, its use of the cores, and the -j that fits in memory",
    .of_build = fill_build_summary,
};

static void fill_build_warnings(Table *table, const BuildModel *model)
{
    add_warnings(table, warnings_of_build(model));
}

const TableType BUILD_WARNINGS_TABLE = {
    .name = "warnings",
    .heading = "Warnings",
    .columns = COLUMNS_OF(WARNING_COLUMNS),
    .help = "failed and killed jobs, and what makes the figures less certain",
    .of_build = fill_build_warnings,
};

/* The tables `summary` and `warnings`, which have the same columns for runs and builds. */
#include <math.h>

#include "model/summary.h"
#include "model/warnings.h"
#include "model/words.h"
#include "tables/builds/build_tables.h"
#include "tables/columns.h"
#include "tables/run/run_tables.h"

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
static Table *table_of_summary(GArray *summary)
{
    Table *table = table_new("summary", "Summary", SUMMARY_COLUMNS, G_N_ELEMENTS(SUMMARY_COLUMNS));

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
    return table;
}

/* Takes WARNINGS. */
static Table *table_of_warnings(Warnings *warnings)
{
    Table *table = table_new("warnings", "Warnings", WARNING_COLUMNS, G_N_ELEMENTS(WARNING_COLUMNS));

    for (guint i = 0; i < warnings->all->len; i++) {
        const Warning *warning = warnings_at(warnings, i);

        table_add_row(table, (RowShape){0});
        table_set_text(table, "code", warning->code);
        table_set_text(table, "message", warning->message);
        table_set_text(table, "remedy", warning->remedy);
    }
    warnings_free(warnings);
    return table;
}

Table *summary_table(const RunModel *model)
{
    return table_of_summary(summary_of_run(model));
}

Table *warnings_table(const RunModel *model)
{
    return table_of_warnings(warnings_of_run(model));
}

Table *build_summary_table(const BuildModel *model)
{
    return table_of_summary(summary_of_build(model));
}

Table *build_warnings_table(const BuildModel *model)
{
    return table_of_warnings(warnings_of_build(model));
}

#include "tables/common_tables.h"

#include <math.h>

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

Table *summary_new(void)
{
    return table_new("summary", "Summary", SUMMARY_COLUMNS, G_N_ELEMENTS(SUMMARY_COLUMNS));
}

void summary_add(Table *table, const char *metric, double value, const char *unit, const char *meaning)
{
    table_add_row(table, (RowShape){.minor = !isfinite(value)});
    table_set_text(table, "metric", metric);
    table_set_real(table, "value", value);
    if (isfinite(value))
        table_set_text(table, "rounded", words_figure(value, unit).text);
    table_set_text(table, "unit", unit);
    table_set_text(table, "meaning", meaning);
}

Table *warnings_new(const Facts *facts)
{
    Table *table = table_new("warnings", "Warnings", WARNING_COLUMNS, G_N_ELEMENTS(WARNING_COLUMNS));

    for (guint i = 0; i < facts->warnings->len; i++) {
        const Warning *warning = &g_array_index(facts->warnings, Warning, i);

        warnings_add(table, warning->code, warning->message, warning->remedy);
    }
    return table;
}

void warnings_add(Table *table, const char *code, const char *message, const char *remedy)
{
    table_add_row(table, (RowShape){0});
    table_set_text(table, "code", code);
    table_set_text(table, "message", message);
    table_set_text(table, "remedy", remedy);
}

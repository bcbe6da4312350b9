/* Prints the reference of tables and columns in docs/tables.md, from the views' own descriptions.
 *
 * The tables are made of a run and a build in which nothing happened: they have all their columns. */
#include <stdio.h>

#include "model/compare/doubts.h"
#include "tables/builds/build_tables.h"
#include "tables/compare/compare_tables.h"
#include "tables/focus/tables.h"
#include "tables/run/run_tables.h"

static const char *const TYPE_NAMES[] = {
    [COLUMN_TEXT] = "text",
    [COLUMN_INTEGER] = "integer",
    [COLUMN_REAL] = "real",
    [COLUMN_BOOLEAN] = "boolean",
};

/* Of a comparison. The second side has all the columns that the baseline has. */
static const char *const SIDES[] = {"BASELINE", "SIDE"};

static void print_column(const Column *column)
{
    g_autoptr(GString) help = g_string_new(column->help);

    g_string_replace(help, "|", "\\|", 0);
    g_string_replace(help, "*", "\\*", 0);
    printf("| `%s` | %s | %s | %s |\n", column->key, TYPE_NAMES[column->type],
           column->unit ? column->unit : "", help->str);
}

/* Takes TABLE. LEAD is the start of the sentence that HELP ends. */
static void print_table(Table *table, const char *lead, const char *help)
{
    printf("\n### %s\n\n%s%c%s.\n\n", table->name, lead, *lead ? help[0] : g_ascii_toupper(help[0]),
           help + 1);
    puts("| key | type | unit | meaning |\n|---|---|---|---|");
    for (guint i = 0; i < table->columns->len; i++)
        if (!(table_column(table, i)->flags & NOT_IN_DATA) &&
            !g_str_has_suffix(table_column(table, i)->key, SIDES[0]))
            print_column(table_column(table, i));
    table_free(table);
}

static void print_compared(Table *table, const char *help)
{
    table->name = table_keep(table, "compare %s", table->name);
    print_table(table, "Of a [comparison](compare.md#tables): ", help);
}

static void print_comparison(const RunModel *model)
{
    g_autoptr(Comparison) comparison = comparison_of_runs((const RunModel *[]){model, model}, SIDES, 2);

    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        print_compared(compare_table(comparison, subject), subject_help(subject));
    print_compared(scaling_table(comparison), SCALING_HELP);
    print_compared(doubts_table(comparison), DOUBTS_HELP);
}

int main(void)
{
    g_autoptr(Run) run = run_new();
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Build) build = build_new();
    g_autoptr(BuildModel) build_model = build_model_new(build, NULL);

    for (const RunTable *entry = RUN_TABLES; entry->name; entry++)
        print_table(run_table_make(entry, model, false), "", entry->help);
    for (const FocusTable *const *entry = FOCUS_TABLES; *entry; entry++)
        print_table((*entry)->new_empty(model), "Of a `--loop` or `--function`: ", (*entry)->help);
    for (const BuildTable *entry = BUILD_TABLES; entry->name; entry++)
        print_table(build_table_make(entry, build_model, false), "Of a build: ", entry->help);
    print_comparison(model);
    return 0;
}

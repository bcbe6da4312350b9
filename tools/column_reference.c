/* Prints the reference of tables and columns in docs/tables.md, from their own descriptions.
 *
 * The tables are made of a run and a build in which nothing happened: they have all their columns. */
#include <stdio.h>

#include "tables/compare/compare_tables.h"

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

/* PREFIX goes before each name. LEAD is the start of the sentence that each table's help ends. */
static void print_table(const TableType *type, const void *model, const char *prefix, const char *lead)
{
    g_autoptr(Table) table = table_make(type, model);

    printf("\n### %s%s\n\n%s%c%s.\n\n", prefix, type->name, lead,
           *lead ? type->help[0] : g_ascii_toupper(type->help[0]), type->help + 1);
    puts("| key | type | unit | meaning |\n|---|---|---|---|");
    for (guint i = 0; i < table->columns->len; i++)
        if (!(table_column(table, i)->flags & NOT_IN_DATA) &&
            !g_str_has_suffix(table_column(table, i)->key, SIDES[0]))
            print_column(table_column(table, i));
}

static void print_tables(const TableType *const *types, const void *model, const char *lead)
{
    for (; *types; types++)
        print_table(*types, model, "", lead);
}

static void print_compared(const TableType *type, const Comparison *comparison)
{
    print_table(type, comparison, "compare ", "Of a [comparison](compare.md#tables): ");
}

int main(void)
{
    g_autoptr(Run) run = run_new();
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(Build) build = build_new();
    g_autoptr(BuildModel) build_model = build_model_new(build, NULL);
    g_autoptr(Comparison) comparison = comparison_of_runs((const RunModel *[]){model, model}, SIDES, 2);

    print_tables(RUN_TABLES, model, "");
    print_tables(FOCUS_TABLES, model, "Of a `--loop` or `--function`: ");
    print_tables(BUILD_TABLES, build_model, "Of a build: ");
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        print_compared(&SUBJECT_TABLES[subject], comparison);
    print_compared(&SCALING_TABLE, comparison);
    print_compared(&COMPARE_WARNINGS_TABLE, comparison);
    return 0;
}

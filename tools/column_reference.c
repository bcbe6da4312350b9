/* Prints the reference of tables and columns in docs/tables.md, from the views' own descriptions.
 *
 * The tables are made of a run in which nothing happened: they have no rows, but all their columns. */
#include <stdio.h>

#include "views/run_tables.h"

static const char *const TYPE_NAMES[] = {
    [COLUMN_TEXT] = "text",
    [COLUMN_INTEGER] = "integer",
    [COLUMN_REAL] = "real",
    [COLUMN_BOOLEAN] = "boolean",
};

static void print_column(const Column *column)
{
    g_autoptr(GString) help = g_string_new(column->help);

    g_string_replace(help, "|", "\\|", 0);
    g_string_replace(help, "*", "\\*", 0);
    printf("| `%s` | %s | %s | %s |\n", column->key, TYPE_NAMES[column->type],
           column->unit ? column->unit : "", help->str);
}

static void print_table(const RunTable *entry, const RunView *view)
{
    g_autoptr(Table) table = run_table_make(entry, view, false);

    printf("\n### %s\n\n%c%s.\n\n", entry->name, g_ascii_toupper(entry->help[0]), entry->help + 1);
    puts("| key | type | unit | meaning |\n|---|---|---|---|");
    for (guint i = 0; i < table->columns->len; i++)
        if (!(table_column(table, i)->flags & NOT_IN_DATA))
            print_column(table_column(table, i));
}

int main(void)
{
    g_autoptr(Run) run = run_new();
    g_autoptr(RunView) view = run_view_new(run, NULL);

    for (const RunTable *entry = RUN_TABLES; entry->name; entry++)
        print_table(entry, view);
    return 0;
}

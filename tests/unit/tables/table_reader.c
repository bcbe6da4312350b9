#include "table_reader.h"

#include <string.h>

#include "unit.h"

Table *build_builder_table(const Build *build, const BuildOptions *options, const TableType *type)
{
    g_autoptr(BuildModel) model = build_model_new(build, options);

    return table_make(type, model);
}

Table *run_builder_table(const Run *run, const TableType *type)
{
    g_autoptr(RunModel) model = run_model_new(run, NULL);

    return table_make(type, model);
}

const char *text_at(const Table *table, int row, const char *key)
{
    assert_in_range(row, 0, table->rows->len - 1);
    return table_text(table, row, key) ?: "–";
}

double number_at(const Table *table, int row, const char *key)
{
    assert_in_range(row, 0, table->rows->len - 1);
    return table_number(table, row, key);
}

int row_with(const Table *table, const char *key, const char *text)
{
    for (int row = 0; row < (int)table->rows->len; row++)
        if (!strcmp(text_at(table, row, key), text))
            return row;
    return -1;
}

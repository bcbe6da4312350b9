#include "tables/table.h"

#include <math.h>
#include <string.h>

Table *table_new(const char *name, const char *heading, const Column *columns, size_t count)
{
    Table *table = g_new0(Table, 1);

    table->name = name;
    table->heading = heading;
    table->columns = g_array_append_vals(g_array_new(false, false, sizeof(Column)), columns, count);
    table->rows = g_array_new(false, false, sizeof(RowShape));
    table->cells = g_array_new(false, true, sizeof(Cell));
    table->strings = g_string_chunk_new(1 << 14);
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_array_unref(table->columns);
    g_array_unref(table->rows);
    g_array_unref(table->cells);
    g_string_chunk_free(table->strings);
    g_free(table);
}

void table_insert_column(Table *table, guint index, const Column *column)
{
    g_assert(table->rows->len == 0);
    g_array_insert_vals(table->columns, index, column, 1);
}

const char *table_keep(Table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(table->strings, text);
}

bool table_cut(Table *table, guint rows)
{
    if (table->rows->len <= rows)
        return false;
    g_array_set_size(table->rows, rows);
    g_array_set_size(table->cells, rows * table->columns->len);
    return true;
}

void table_filter(Table *table, const bool *kept)
{
    const size_t width = table->columns->len;
    guint count = 0;

    for (guint row = 0; row < table->rows->len; row++) {
        if (!kept[row])
            continue;
        g_array_index(table->rows, RowShape, count) = *table_row(table, row);
        memmove(&g_array_index(table->cells, Cell, count++ * width), table_cell(table, row, 0),
                width * sizeof(Cell));
    }
    table_cut(table, count);
}

void table_add_row(Table *table, RowShape shape)
{
    g_array_append_val(table->rows, shape);
    g_array_set_size(table->cells, table->cells->len + table->columns->len);
}

int table_find_column(const Table *table, const char *key)
{
    /* A table names a column with the literal that defined it, so the address nearly always decides. */
    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->key == key)
            return (int)i;
    for (guint i = 0; i < table->columns->len; i++)
        if (!strcmp(table_column(table, i)->key, key))
            return (int)i;
    return -1;
}

const char *table_text(const Table *table, guint row, const char *key)
{
    const int column = table_find_column(table, key);

    g_assert(column >= 0 && table_column(table, column)->type == COLUMN_TEXT);

    const Cell *cell = table_cell(table, row, column);

    return cell->measured ? cell->text : NULL;
}

double table_number(const Table *table, guint row, const char *key)
{
    const int column = table_find_column(table, key);

    g_assert(column >= 0 && table_column(table, column)->type != COLUMN_TEXT);

    const Cell *cell = table_cell(table, row, column);

    if (!cell->measured)
        return NAN;
    return table_column(table, column)->type == COLUMN_REAL ? cell->real : (double)cell->integer;
}

/* A table can have millions of cells and dozens of columns, so it remembers where it found each KEY. */
static int find_column_cached(Table *table, const char *key)
{
    int *hint = &table->column_hints[(uintptr_t)key % G_N_ELEMENTS(table->column_hints)];

    if (*hint < 0 || *hint >= (int)table->columns->len || table_column(table, *hint)->key != key)
        *hint = table_find_column(table, key);
    return *hint;
}

static void set_cell(Table *table, const char *key, ColumnType type, Cell cell)
{
    int column = find_column_cached(table, key);

    g_assert(column >= 0 && table_column(table, column)->type == type && table->rows->len > 0);
    g_array_index(table->cells, Cell, table->cells->len - table->columns->len + column) = cell;
}

void table_lend_text(Table *table, const char *key, const char *text)
{
    set_cell(table, key, COLUMN_TEXT, (Cell){.measured = text != NULL, .text = text});
}

void table_set_text(Table *table, const char *key, const char *text)
{
    table_lend_text(table, key, text ? g_string_chunk_insert_const(table->strings, text) : NULL);
}

void table_take_text(Table *table, const char *key, char *text)
{
    table_set_text(table, key, text);
    g_free(text);
}

void table_set_integer(Table *table, const char *key, int64_t value)
{
    set_cell(table, key, COLUMN_INTEGER, (Cell){.measured = value >= 0, .integer = value});
}

void table_set_real(Table *table, const char *key, double value)
{
    set_cell(table, key, COLUMN_REAL, (Cell){.measured = isfinite(value), .real = value});
}

void table_set_boolean(Table *table, const char *key, bool value)
{
    set_cell(table, key, COLUMN_BOOLEAN, (Cell){.measured = true, .integer = value});
}

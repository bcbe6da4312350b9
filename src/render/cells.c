#include "render/cells.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "render/terminal.h"

/* With few digits where those read back as the same number: 0.1, not 0.10000000000000001. */
static void put_real(double value, FILE *out)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", value), NULL) != value)
        g_ascii_formatd(digits, sizeof digits, "%.17g", value);
    fputs_unlocked(digits, out);
}

/* Several times as fast as fprintf. A table holds no negative integer. */
static void put_integer(uint64_t value, FILE *out)
{
    if (value >= 10)
        put_integer(value / 10, out);
    fputc_unlocked('0' + (int)(value % 10), out);
}

void put_cell(const Table *table, guint row, guint column, PutText *put_text, const char *nothing, FILE *out)
{
    const Cell *cell = table_cell(table, row, column);
    ColumnType type = table_column(table, column)->type;

    if (!cell->measured)
        fputs_unlocked(nothing, out);
    else if (type == COLUMN_TEXT)
        put_text(cell->text, out);
    else if (type == COLUMN_REAL)
        put_real(cell->real, out);
    else if (type == COLUMN_INTEGER)
        put_integer(cell->integer, out);
    else
        fputs_unlocked(cell->integer ? "true" : "false", out);
}

static void put_json_escaped(const char *raw, FILE *out)
{
    g_autofree char *text = g_utf8_make_valid(raw, -1);

    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *at);
        else if (character == '<' || (character <= 0xffff && !terminal_is_harmless(character)))
            fprintf(out, "\\u%04x", character);
        else
            fwrite_unlocked(at, 1, g_utf8_next_char(at) - at, out);
    }
}

void put_json_text(const char *text, FILE *out)
{
    if (!text) {
        fputs_unlocked("null", out);
        return;
    }
    fputc_unlocked('"', out);
    if (text[terminal_plain_length(text)] || strpbrk(text, "\"\\<"))
        put_json_escaped(text, out);
    else
        fputs_unlocked(text, out);
    fputc_unlocked('"', out);
}

/* Cells, titles and tree markers as people read them. */

static bool is_none(const Cell *cell, ColumnType type)
{
    return !cell->measured || (type == COLUMN_INTEGER && cell->integer == 0) ||
           (type == COLUMN_REAL && cell->real == 0);
}

/* What rounds to nothing has no sign. */
static char *format_real(double value, int decimals)
{
    return g_strdup_printf("%.*f", decimals, fabs(value) < pow(10, -decimals) / 2 ? 0 : value);
}

char *readable_cell(const Table *table, guint row, guint column)
{
    const Cell *cell = table_cell(table, row, column);
    const Column *kind = table_column(table, column);

    if (kind->flags & (table_row(table, row)->depth > 0 ? OF_ROOTS : OF_BRANCHES))
        return g_strdup("");
    if (kind->flags & BLANK_IF_NONE && is_none(cell, kind->type))
        return g_strdup("");
    if (!cell->measured)
        return g_strdup("–");
    switch (kind->type) {
    case COLUMN_INTEGER:
        return g_strdup_printf("%" PRId64, cell->integer);
    case COLUMN_REAL:
        return format_real(cell->real, kind->decimals);
    case COLUMN_BOOLEAN:
        return g_strdup(cell->integer ? "yes" : "no");
    default:
        return g_strdup(cell->text);
    }
}

char *readable_title(const Table *table, const char *title)
{
    g_auto(GStrv) parts = g_strsplit(title, "{run}", -1);

    return g_strjoinv(table->run_name, parts);
}

const char *readable_marker(const Table *table, guint row, guint column)
{
    if (!table->branch || !(table_column(table, column)->flags & IS_LABEL))
        return "";

    bool has_children =
        row + 1 < table->rows->len && table_row(table, row + 1)->depth > table_row(table, row)->depth;

    return has_children ? table->branch : "○";
}

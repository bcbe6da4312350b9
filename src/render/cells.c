#include "render/cells.h"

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

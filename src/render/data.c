/* A table for programs: CSV and JSON. Both are streamed, since a table can have millions of rows. */
#include <string.h>

#include "render/render.h"

typedef void PutText(const char *text, FILE *out);

static bool is_data(const Table *table, guint column)
{
    return !(table_column(table, column)->flags & NOT_IN_DATA);
}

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

static void put_cell(const Table *table, guint row, guint column, PutText *put_text, const char *nothing,
                     FILE *out)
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

/* CSV has no escapes of its own, and is often shown on a terminal: control characters are spelled out. */
static void put_csv_text(const char *raw, FILE *out)
{
    g_autofree char *text = terminal_clean(raw, true);
    const char *first = text + strspn(text, " "), *rest = text;
    const char *quote = strpbrk(text, "\",;") ? "\"" : "";

    fputs_unlocked(quote, out);
    if (*first && strchr("=+-@", *first))
        fputc_unlocked('\'', out);
    for (const char *inner; (inner = strchr(rest, '"')); rest = inner + 1)
        fprintf(out, "%.*s\"\"", (int)(inner - rest), rest);
    fputs_unlocked(rest, out);
    fputs_unlocked(quote, out);
}

void render_csv(const Table *table, FILE *out)
{
    for (guint line = 0; line <= table->rows->len; line++) {
        const char *separator = "";

        for (guint column = 0; column < table->columns->len; column++) {
            if (!is_data(table, column))
                continue;
            fputs_unlocked(separator, out);
            if (line == 0)
                put_csv_text(table_column(table, column)->key, out);
            else
                put_cell(table, line - 1, column, put_csv_text, "", out);
            separator = ",";
        }
        fputs_unlocked("\r\n", out);
    }
}

static void put_json_escaped(const char *raw, FILE *out)
{
    g_autofree char *text = g_utf8_make_valid(raw, -1);

    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *at);
        else if (character <= 0xffff && !terminal_is_harmless(character))
            fprintf(out, "\\u%04x", character);
        else
            fwrite_unlocked(at, 1, g_utf8_next_char(at) - at, out);
    }
}

static void put_json_text(const char *text, FILE *out)
{
    fputc_unlocked('"', out);
    if (text[terminal_plain_length(text)] || strpbrk(text, "\"\\"))
        put_json_escaped(text, out);
    else
        fputs_unlocked(text, out);
    fputc_unlocked('"', out);
}

static void put_json_row(const Table *table, guint row, FILE *out)
{
    const char *separator = "";

    fputc_unlocked('{', out);
    for (guint column = 0; column < table->columns->len; column++) {
        if (!is_data(table, column))
            continue;
        fputs_unlocked(separator, out);
        fputc_unlocked('"', out);
        fputs_unlocked(table_column(table, column)->key, out);
        fputs_unlocked("\": ", out);
        put_cell(table, row, column, put_json_text, "null", out);
        separator = ", ";
    }
    fputc_unlocked('}', out);
}

void render_json(const Table *table, FILE *out)
{
    fprintf(out, "{\"format_version\": %d, \"table\": ", RENDER_JSON_VERSION);
    put_json_text(table->name, out);
    fputs_unlocked(", \"rows\": [", out);
    for (guint row = 0; row < table->rows->len; row++) {
        fputs_unlocked(row ? ",\n  " : "\n  ", out);
        put_json_row(table, row, out);
    }
    fputs_unlocked("\n]}\n", out);
}

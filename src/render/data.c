/* A table for programs: CSV and JSON. Both are streamed, since a table can have millions of rows. */
#include <string.h>

#include "render/cells.h"
#include "render/render.h"

static bool is_data(const Table *table, guint column)
{
    return !(table_column(table, column)->flags & NOT_IN_DATA);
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

static void put_json_row(const Table *table, guint row, FILE *out)
{
    const char *separator = "";

    fputc_unlocked('{', out);
    for (guint column = 0; column < table->columns->len; column++) {
        if (!is_data(table, column))
            continue;
        fputs_unlocked(separator, out);
        put_json_text(table_column(table, column)->key, out);
        fputs_unlocked(": ", out);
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

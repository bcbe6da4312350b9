/* A table as GitHub's Markdown. Only what would be taken for markup is escaped, so that the source reads
 * well. */
#include <string.h>

#include "render/cells.h"
#include "render/render.h"

/* Underscores between letters, as in MPI_Send, make no emphasis. */
static bool is_inside_word(const char *text, const char *underscore)
{
    const char *before = underscore;

    while (before > text && *before == '_')
        before--;
    return g_ascii_isalnum(*before) && g_ascii_isalnum(underscore[strspn(underscore, "_")]);
}

static bool needs_backslash(const char *text, const char *at)
{
    if (*at == '_')
        return !is_inside_word(text, at);
    if (*at == '(')
        return at > text && at[-1] == ']'; /* a link */
    return strchr("\\|`*~$", *at);
}

static void put_escaped(const char *raw, FILE *out)
{
    g_autofree char *text = terminal_clean(raw, true);

    for (const char *at = text; *at; at++) {
        if (*at == '<' && at[1] != ' ')
            fputs("&lt;", out);
        else if (*at == '&' && (g_ascii_isalpha(at[1]) || at[1] == '#'))
            fputs("&amp;", out);
        else if (needs_backslash(text, at))
            fprintf(out, "\\%c", *at);
        else
            fputc_unlocked(*at, out);
    }
}

/* Those that Markdown always has, in order; with ALL, the others after them. */
static GArray *choose_columns(const Table *table, bool all)
{
    GArray *columns = g_array_new(false, false, sizeof(guint));

    for (guint i = 0; i < table->columns->len; i++)
        if (table_column(table, i)->flags & IN_MARKDOWN)
            g_array_append_val(columns, i);
    for (guint i = 0; all && i < table->columns->len; i++)
        if (!(table_column(table, i)->flags & (IN_MARKDOWN | ONLY_DATA | NOT_IN_MARKDOWN)))
            g_array_append_val(columns, i);
    return columns;
}

static void put_header(const Table *table, const GArray *columns, FILE *out)
{
    for (guint i = 0; i < columns->len; i++) {
        g_autofree char *title =
            readable_title(table, table_column(table, g_array_index(columns, guint, i))->title);

        fputs("| ", out);
        put_escaped(title, out);
        fputc(' ', out);
    }
    fputs("|\n", out);
    for (guint i = 0; i < columns->len; i++)
        fputs(table->is_bare ? "| --- " : "|---", out);
    fputs("|\n", out);
}

static void put_row(const Table *table, guint row, const GArray *columns, FILE *out)
{
    for (guint i = 0; i < columns->len; i++) {
        guint column = g_array_index(columns, guint, i);
        g_autofree char *text = readable_cell(table, row, column);
        const size_t indent = table->is_listing ? strspn(text, " ") : 0;

        fprintf(out, "| %s", readable_marker(table, row, column));
        for (size_t space = 0; space < indent; space++)
            fputs("\u00a0", out); /* no-break spaces, because Markdown drops others here */
        put_escaped(text + indent, out);
        fputc(' ', out);
    }
    fputs("|\n", out);
}

static void put_preamble(const Table *table, FILE *out)
{
    fprintf(out, "## %s\n\n", table->heading);
    if (table->legend)
        fprintf(out, "%s\n\n", table->legend);
    if (table->note)
        fprintf(out, "%s\n\n", table->note);
}

void render_markdown(const Table *table, bool all, FILE *out)
{
    g_autoptr(GArray) columns = choose_columns(table, all);

    if (!table->is_bare)
        put_preamble(table, out);
    put_header(table, columns, out);
    for (guint row = 0; row < table->rows->len; row++)
        put_row(table, row, columns, out);
}

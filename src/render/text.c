/* A table on the terminal: its heading, its grid, and a word on what was left out. */
#include "render/grid.h"
#include "render/render.h"

/* For a file or a pipe. There, ALL puts each row on one line and cuts nothing, which suits grep. */
enum { PIPE_WIDTH = 132, ENDLESS = G_MAXINT / 2 };

/* A gauge is for terminals that have room to spare. */
enum { GAUGE_WIDTH = 5, GAUGE_ROOM = 90 };

static void print_omissions(guint rows, bool columns, const Terminal *terminal)
{
    g_autoptr(GString) note = g_string_new("… --all shows ");

    if (rows)
        g_string_append_printf(note, "%u more row%s%s", rows, rows == 1 ? "" : "s", columns ? " and " : "");
    if (columns)
        g_string_append(note, "the columns that found no room");
    if (rows || columns)
        terminal_paragraph(terminal, STYLE_FAINT, note->str, 0);
}

void render_text(const Table *table, bool all, const Terminal *terminal)
{
    g_autoptr(Grid) grid = grid_new(table, all, terminal);
    const bool has_gauge = table_column(table, 0)->flags & HAS_GAUGE;
    const int width = terminal->width ? terminal->width : all ? ENDLESS : PIPE_WIDTH;

    if (has_gauge && !all && width >= GAUGE_ROOM)
        grid_add_gauge(grid, GAUGE_WIDTH);

    /* Lines of code are read across, so they wrap rather than continue in another block. */
    const bool kept_columns = (all && !has_gauge) || grid_fit(grid, width);

    terminal_paragraph(terminal, STYLE_BOLD, table->heading, 0);
    fputc('\n', terminal->out);
    if (grid_rows(grid))
        grid_print_blocks(grid, width);
    if (table->note)
        terminal_paragraph(terminal, grid_rows(grid) ? STYLE_FAINT : NULL, table->note, 0);
    else if (!table->rows->len)
        terminal_paragraph(terminal, STYLE_FAINT, "(no rows)", 0);
    print_omissions(table->rows->len - grid_rows(grid), !kept_columns, terminal);
}

/* A table on the terminal: its heading, its grid, and a word on what was left out. */
#include "render/grid.h"
#include "render/render.h"

/* For a file or a pipe. There, ALL puts each row on one line and cuts nothing, which suits grep. */
enum { PIPE_WIDTH = 132, ENDLESS = G_MAXINT / 2 };

/* A gauge is for terminals that have room to spare. */
enum { GAUGE_WIDTH = 5, GAUGE_ROOM = 90, WIDEST_BAR = 80 };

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

/* Of the first column, by the labels. */
static void print_bar(const Table *table, int width, const Terminal *terminal)
{
    g_autoptr(GArray) bar = g_array_new(false, false, sizeof(BarPart));
    Terminal narrowed = *terminal;
    guint label = 0;

    while (!(table_column(table, label)->flags & IS_LABEL))
        label++;
    for (guint row = 0; row < MIN(table->rows->len, SCREEN_BAR_PARTS); row++) {
        const BarPart part = {table_cell(table, row, label)->text, table_cell(table, row, 0)->real};

        if (table_cell(table, row, 0)->measured)
            g_array_append_val(bar, part);
    }
    narrowed.width = MIN(width, WIDEST_BAR);
    render_bar(bar, &narrowed);
    fputc('\n', terminal->out);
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
    if (table->rows->len && table_column(table, 0)->flags & HAS_BAR)
        print_bar(table, width, terminal);
    if (grid_rows(grid))
        grid_print_blocks(grid, width);
    if (table->note)
        terminal_paragraph(terminal, grid_rows(grid) ? STYLE_FAINT : NULL, table->note, 0);
    else if (!table->rows->len)
        terminal_paragraph(terminal, STYLE_FAINT, "(no rows)", 0);
    print_omissions(table->rows->len - grid_rows(grid), !kept_columns, terminal);
}

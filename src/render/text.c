/* A table on the terminal: its heading, its grid, and a word on what was left out. */
#include "render/grid.h"
#include "render/render.h"

/* For a file or a pipe. There, ALL puts each row on one line and cuts nothing, which suits grep. */
enum { PIPE_WIDTH = 132, ENDLESS = G_MAXINT / 2 };

void render_text(const Table *table, bool all, const Terminal *terminal)
{
    g_autoptr(Grid) grid = grid_new(table, all, terminal);
    const int width = terminal->width ? terminal->width : all ? ENDLESS : PIPE_WIDTH;
    const guint hidden = table->rows->len - grid_rows(grid);

    terminal_paragraph(terminal, STYLE_BOLD, table->heading, 0);
    fputc('\n', terminal->out);
    if (!all)
        grid_narrow(grid, width);
    if (grid_rows(grid))
        grid_print_blocks(grid, width);
    if (hidden) {
        g_autofree char *note = g_strdup_printf("… %u more with --all", hidden);

        terminal_paragraph(terminal, STYLE_FAINT, note, 0);
    } else if (!grid_rows(grid)) {
        terminal_paragraph(terminal, STYLE_FAINT, "(no rows)", 0);
    }
}

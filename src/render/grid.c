/* Lays a table out in columns. Numbers are never cut; texts give way. */
#include "render/grid.h"

#include <math.h>
#include <string.h>

#include "render/readable.h"

/* The narrowest that a label and any other text are cut to, while there is another way. */
enum { GAP = 2, NARROW_LABEL = 26, NARROW_TEXT = 14 };

typedef struct {
    ColumnType type;
    unsigned flags;
    const char *style;
    GPtrArray *texts; /* the title, then a cell for each row */
    int full_width, width;
    bool in_block;
} GridColumn;

struct Grid {
    const Table *table;
    const Terminal *terminal;
    GArray *rows;       /* of guint, into the table */
    GPtrArray *columns; /* of GridColumn */
};

/* Choosing and filling */

static void column_free(void *pointer)
{
    GridColumn *column = pointer;

    g_ptr_array_unref(column->texts);
    g_free(column);
}

static GridColumn *column_new(ColumnType type, unsigned flags)
{
    GridColumn *column = g_new(GridColumn, 1);

    *column = (GridColumn){.type = type, .flags = flags, .texts = g_ptr_array_new_with_free_func(g_free)};
    return column;
}

static void column_add(GridColumn *column, const char *raw, const Terminal *terminal)
{
    char *text = terminal_clean(raw, terminal->unicode);

    g_ptr_array_add(column->texts, text);
    column->width = column->full_width = MAX(column->full_width, terminal_width(text));
}

static bool says_nothing(const Grid *grid, guint index)
{
    const Column *column = table_column(grid->table, index);

    for (guint i = 0; i < grid->rows->len; i++) {
        const Cell *cell = table_cell(grid->table, g_array_index(grid->rows, guint, i), index);

        if (!cell->measured)
            continue;
        if (column->type == COLUMN_REAL   ? fabs(cell->real) >= 0.5 * pow(10, -column->decimals)
            : column->type == COLUMN_TEXT ? *cell->text != '\0'
                                          : cell->integer != 0 || column->type == COLUMN_BOOLEAN)
            return false;
    }
    return true;
}

static bool is_shown(const Grid *grid, guint index, bool all)
{
    unsigned flags = table_column(grid->table, index)->flags;

    if (all)
        return !(flags & ONLY_DATA);
    return flags & IN_TEXT && (flags & IS_LABEL || !says_nothing(grid, index));
}

static GridColumn *read_column(const Grid *grid, guint index)
{
    const Table *table = grid->table;
    const Column *source = table_column(table, index);
    GridColumn *column = column_new(source->type, source->flags);
    g_autofree char *title = readable_title(table, source->short_title ? source->short_title : source->title);

    column_add(column, title, grid->terminal);
    for (guint i = 0; i < grid->rows->len; i++) {
        guint row = g_array_index(grid->rows, guint, i);
        const char *marker = readable_marker(table, row, index);
        g_autofree char *cell = readable_cell(table, row, index);
        g_autofree char *node =
            *marker ? g_strdup_printf("%*s%s %s", table_row(table, row)->depth, "", marker, cell) : NULL;

        column_add(column, node ? node : cell, grid->terminal);
    }
    return column;
}

Grid *grid_new(const Table *table, bool all, const Terminal *terminal)
{
    Grid *grid = g_new(Grid, 1);

    *grid = (Grid){table, terminal, g_array_new(false, false, sizeof(guint)),
                   g_ptr_array_new_with_free_func(column_free)};
    for (guint row = 0; row < table->rows->len; row++)
        if (all || !table_row(table, row)->minor)
            g_array_append_val(grid->rows, row);
    for (guint index = 0; index < table->columns->len; index++)
        if (is_shown(grid, index, all))
            g_ptr_array_add(grid->columns, read_column(grid, index));
    return grid;
}

void grid_free(Grid *grid)
{
    if (!grid)
        return;
    g_array_unref(grid->rows);
    g_ptr_array_unref(grid->columns);
    g_free(grid);
}

guint grid_rows(const Grid *grid)
{
    return grid->rows->len;
}

static char *draw_gauge(double percent, int width, bool unicode)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    long length = lround(CLAMP(percent, 0, 100) / 100 * width * 8);
    GString *gauge = g_string_new(NULL);

    for (; length >= 8; length -= 8)
        g_string_append(gauge, unicode ? "█" : "#");
    g_string_append(gauge, unicode ? eighths[length] : length >= 4 ? "#" : "");
    return g_string_free(gauge, false);
}

void grid_add_gauge(Grid *grid, int width)
{
    GridColumn *column = column_new(COLUMN_TEXT, 0);

    column->style = STYLE_BLUE;
    column_add(column, "", grid->terminal);
    for (guint i = 0; i < grid->rows->len; i++) {
        const Cell *cell = table_cell(grid->table, g_array_index(grid->rows, guint, i), 0);
        g_autofree char *gauge = draw_gauge(cell->measured ? cell->real : 0, width, grid->terminal->unicode);

        column_add(column, gauge, grid->terminal);
    }
    column->width = column->full_width = width;
    g_ptr_array_insert(grid->columns, 1, column);
}

/* Fitting */

static GridColumn *column_at(const Grid *grid, guint index)
{
    return grid->columns->pdata[index];
}

/* Of the columns that have all of FLAGS. */
static int total_width(const Grid *grid, unsigned flags)
{
    int width = -GAP;

    for (guint i = 0; i < grid->columns->len; i++)
        if ((column_at(grid, i)->flags & flags) == flags)
            width += column_at(grid, i)->width + GAP;
    return width;
}

/* The text that has most to spare, or NULL. A label gives way at half the pace of the others. */
static GridColumn *roomiest_text(const Grid *grid)
{
    GridColumn *roomiest = NULL;
    int most = 0;

    for (guint i = 0; i < grid->columns->len; i++) {
        GridColumn *column = column_at(grid, i);
        int spare =
            column->flags & IS_LABEL ? column->width - NARROW_LABEL : 2 * (column->width - NARROW_TEXT);

        if (column->type == COLUMN_TEXT && spare > most) {
            roomiest = column;
            most = spare;
        }
    }
    return roomiest;
}

static void restore_widths(Grid *grid, int limit)
{
    for (guint i = 0; i < grid->columns->len; i++)
        column_at(grid, i)->width = MIN(column_at(grid, i)->full_width, limit);
}

bool grid_narrow(Grid *grid, int width)
{
    GridColumn *column;

    restore_widths(grid, width);
    while (total_width(grid, 0) > width && (column = roomiest_text(grid)))
        column->width--;
    return total_width(grid, 0) <= width;
}

/* Narrows the labels, the widest first, until together they take WIDTH at most. */
static void squeeze_labels(Grid *grid, int width)
{
    for (int limit = width; limit > 0 && total_width(grid, IS_LABEL) > width; limit--)
        for (guint i = 0; i < grid->columns->len; i++)
            if (column_at(grid, i)->flags & IS_LABEL && column_at(grid, i)->type == COLUMN_TEXT)
                column_at(grid, i)->width = MIN(column_at(grid, i)->width, limit);
}

/* Printing */

static const char *cell_style(const GridColumn *column, guint line)
{
    if (line == 0)
        return STYLE_BOLD;
    if (column->type == COLUMN_BOOLEAN)
        return g_str_equal(column->texts->pdata[line], "yes") ? STYLE_GREEN : STYLE_RED;
    return column->style;
}

static void print_line(const Grid *grid, guint line)
{
    const Terminal *terminal = grid->terminal;
    int owed = 0; /* spaces, written only if something follows */

    for (guint i = 0; i < grid->columns->len; i++) {
        const GridColumn *column = column_at(grid, i);

        if (!column->in_block)
            continue;

        g_autofree char *text =
            terminal_cut(terminal, column->texts->pdata[line], column->width, column->flags & CUT_START);
        int padding = column->width - terminal_width(text);
        int before = column->type == COLUMN_TEXT ? 0 : padding;

        if (*text) {
            fprintf(terminal->out, "%*s", owed + before, "");
            terminal_put(terminal, cell_style(column, line), text);
            owed = -before;
        }
        owed += padding + GAP;
    }
    fputc('\n', terminal->out);
}

/* Prints the labels, and as many other columns from FIRST on as fit, one at least. Returns the next. */
static guint print_block(Grid *grid, guint first, int width)
{
    const int beside_labels = width - total_width(grid, IS_LABEL);
    int room = beside_labels;
    guint next = first;

    for (guint i = 0; i < grid->columns->len; i++)
        column_at(grid, i)->in_block = column_at(grid, i)->flags & IS_LABEL;
    for (; next < grid->columns->len; next++) {
        GridColumn *column = column_at(grid, next);

        if (column->in_block)
            continue;
        if (column->type == COLUMN_TEXT)
            column->width = MIN(column->width, MAX(beside_labels - GAP, 1));
        if (GAP + column->width > room && room < beside_labels)
            break;
        column->in_block = true;
        room -= GAP + column->width;
    }
    for (guint line = 0; line <= grid->rows->len; line++)
        print_line(grid, line);
    return next;
}

void grid_print_blocks(Grid *grid, int width)
{
    if (total_width(grid, 0) > width) {
        restore_widths(grid, G_MAXINT);
        squeeze_labels(grid, width / 2);
    }
    for (guint next = 0; (next = print_block(grid, next, width)) < grid->columns->len;)
        fputc('\n', grid->terminal->out);
}

void grid_print_cropped(Grid *grid, int width)
{
    for (guint i = grid->columns->len; i-- > 1 && !grid_narrow(grid, width);)
        if (!(column_at(grid, i)->flags & IS_LABEL))
            g_ptr_array_remove_index(grid->columns, i);
    squeeze_labels(grid, width - (total_width(grid, 0) - total_width(grid, IS_LABEL)));
    print_block(grid, 0, width);
}

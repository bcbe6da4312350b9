/* The part of a table that the terminal shows, as columns of clean text that can be narrowed and printed. */
#pragma once

#include "render/terminal.h"
#include "tables/table.h"

typedef struct Grid Grid;

/* With ALL it takes every row and column; and wraps long texts. Else it takes the top rows, and the main
 * columns less those that are all zero or empty. TABLE and TERMINAL must outlast it. */
Grid *grid_new(const Table *table, bool all, const Terminal *terminal);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

guint grid_rows(const Grid *grid);

/* Draws the first column, a percentage, as a little bar in front of the label. */
void grid_add_gauge(Grid *grid, int width);

/* Narrows the texts to fit WIDTH, and if that is not enough, drops those that are no labels: the numbers
 * matter more. Returns whether it kept every column. */
bool grid_fit(Grid *grid, int width);

/* Prints one block, without the last columns if WIDTH has no room for them. */
void grid_print_cropped(Grid *grid, int width);

/* Prints every column, in as many blocks as it takes. Each repeats the labels. */
void grid_print_blocks(Grid *grid, int width);

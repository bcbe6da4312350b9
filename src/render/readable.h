/* What the formats for people share: the words for a cell, a title and a place in a tree. Nothing here is
 * cleaned or escaped yet. */
#pragma once

#include "tables/table.h"

/* Rounded as its column says; "–" if it was not measured. */
char *readable_cell(const Table *table, guint row, guint column);

/* TITLE with the run's name in place of "{run}". */
char *readable_title(const Table *table, const char *title);

/* The tree's marker if this cell is the one that carries it, else "". */
const char *readable_marker(const Table *table, guint row, guint column);

/* The cells of a table as text, first as programs read them. Internal to this layer. */
#pragma once

#include <stdio.h>

#include "tables/table.h"

typedef void PutText(const char *text, FILE *out);

/* Unrounded. NOTHING stands for what was not measured. */
void put_cell(const Table *table, guint row, guint column, PutText *put_text, const char *nothing, FILE *out);

/* A JSON string, or null. Bytes that are not UTF-8 become U+FFFD, and "<" is escaped for the sake of HTML. */
void put_json_text(const char *text, FILE *out);

/* What the formats for people share: the words for a cell, a title and a place in a tree. Nothing here is
 * cleaned or escaped yet. */

/* Rounded as its column says; "–" if it was not measured. */
char *readable_cell(const Table *table, guint row, guint column);

/* TITLE with the run's name in place of "{run}". */
char *readable_title(const Table *table, const char *title);

/* The tree's marker if this cell is the one that carries it, else "". */
const char *readable_marker(const Table *table, guint row, guint column);

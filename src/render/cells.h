/* The cells of a table as programs read them. Internal to this layer. */
#pragma once

#include <stdio.h>

#include "tables/table.h"

typedef void PutText(const char *text, FILE *out);

/* Unrounded. NOTHING stands for what was not measured. */
void put_cell(const Table *table, guint row, guint column, PutText *put_text, const char *nothing, FILE *out);

/* A JSON string, or null. Bytes that are not UTF-8 become U+FFFD, and "<" is escaped for the sake of HTML. */
void put_json_text(const char *text, FILE *out);

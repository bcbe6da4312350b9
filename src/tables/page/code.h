/* What the files behind the view "Functions and loops" share. Internal to views/page/. */
#pragma once

#include "tables/columns.h"
#include "tables/page/run_parts.h"

#define ROW_COLUMN INTEGER_COLUMN("row", "Row", "Row", 0, "of the table `loops`")

/* Adds the facts, source, assembly and callers of the hottest functions, in about BUDGET bytes. ROWS has each
 * region's row in the page's table `loops`, or NONE. */
void page_add_listings(const RunPage *run, const Id *rows, size_t budget);

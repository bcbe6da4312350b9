/* What the HTML page shows of one experiment: tables, and nothing else.
 *
 * Most are the tables of `hotloop report`. The others feed the charts; their names begin with "chart-", and
 * they are no interface for scripts. All are bounded, so that a page stays small however large the run. */
#pragma once

#include "views/table.h"

typedef struct {
    char *kind; /* "run" or "build" */
    char *name;
    GPtrArray *tables;
} Page;

Page *page_new(const char *kind, const char *name);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

/* Takes TABLE, and returns it. */
Table *page_add(Page *page, Table *table);

/* What the HTML page shows of one experiment: tables, and nothing else.
 *
 * Most are the tables of `hotloop report`. The others feed the charts; their names begin with "chart-", and
 * they are no interface for scripts. All are bounded, so that a page stays small however large the run. */
#pragma once

#include "tables/catalog.h"

typedef struct {
    char *kind; /* "run", "build" or "comparison" */
    char *name;
    GPtrArray *tables;
} Page;

Page *page_new(const char *kind, const char *name);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

/* Takes TABLE, and returns it. */
Table *page_add(Page *page, Table *table);

/* Adds a table without rows that has the array COLUMNS, and returns it. */
#define page_add_chart(page, name, heading, columns) \
    page_add(page, table_new(name, heading, COLUMNS_OF(columns)))

/* Adds the table of TYPE that people see, as by table_make, and returns it. */
Table *page_add_table(Page *page, const TableType *type, const void *model);

/* Like table_set_text, but a name that is too long for a chart loses its end. */
void page_set_name(Table *table, const char *key, const char *name);

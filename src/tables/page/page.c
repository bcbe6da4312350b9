#include "tables/page/page.h"

#include <string.h>

enum { LONGEST_NAME = 300 }; /* bytes */

Page *page_new(const char *kind, const char *name)
{
    Page *page = g_new(Page, 1);

    *page =
        (Page){g_strdup(kind), g_strdup(name), g_ptr_array_new_with_free_func((GDestroyNotify)table_free)};
    return page;
}

void page_free(Page *page)
{
    if (!page)
        return;
    g_ptr_array_unref(page->tables);
    g_free(page->name);
    g_free(page->kind);
    g_free(page);
}

Table *page_add(Page *page, Table *table)
{
    for (guint i = 0; i < page->tables->len; i++)
        g_assert_cmpstr(((const Table *)page->tables->pdata[i])->name, !=, table->name);
    g_ptr_array_add(page->tables, table);
    return table;
}

Table *page_add_table(Page *page, const TableType *type, const void *model)
{
    return page_add(page, table_make(table_for_people(type), model));
}

void page_set_name(Table *table, const char *key, const char *name)
{
    int length = (int)strnlen(name, LONGEST_NAME);

    while (length > 0 && (name[length] & 0xc0) == 0x80) /* not within a character */
        length--;
    table_lend_text(table, key, table_keep(table, "%.*s%s", length, name, name[length] ? "…" : ""));
}

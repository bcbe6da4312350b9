#include "tables/catalog.h"

#include "model/focus/focus.h"

#define ADDRESS(type) &type /* NOLINT(bugprone-macro-parentheses): a name */

const TableType *const RUN_TABLES[] = {EACH_RUN_TABLE(ADDRESS), NULL};
const TableType *const FOCUS_TABLES[] = {EACH_FOCUS_TABLE(ADDRESS), NULL};
const TableType *const BUILD_TABLES[] = {EACH_BUILD_TABLE(ADDRESS), NULL};
const TableType *const BINARY_TABLES[] = {EACH_BINARY_TABLE(ADDRESS), NULL};

Table *table_make(const TableType *type, const void *model)
{
    Table *table = table_new(type->name, type->heading, type->columns, type->column_count);

    table->branch = type->branch;
    table->is_listing = type->is_listing;
    if (type->of_comparison)
        type->of_comparison(table, model, type);
    else if (type->of_build)
        type->of_build(table, model);
    else
        table->run_name = table_keep(table, "%s", ((const RunModel *)model)->run->facts.name ?: "run_0");
    if (type->of_run)
        type->of_run(table, model);
    return table;
}

Table *table_of_focus(const TableType *type, const Focus *focus, Audience audience)
{
    Table *table = table_make(type, focus->model);

    type->of_focus(table, focus, audience);
    return table;
}

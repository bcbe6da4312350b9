/* The table `category-times`: the categorization in long form, in which each library keeps its name. */
#include "model/figures.h"
#include "tables/run/rollup.h"

static const Column COLUMNS[] = {
    ROLLUP_COLUMNS,
    TEXT_COLUMN("category", "Category", "Category", SHOWN, "a category, or a library that has a column"),
    REAL_COLUMN("cpu_s", "CPU(s)", "CPU", "s", SHOWN, "the CPU time of all its threads in this category"),
};

static void fill(Table *table, const RunModel *model)
{
    g_autoptr(GArray) tree = rollup_new(model);

    for (guint i = 0; i < tree->len; i++) {
        const Rollup *rollup = &g_array_index(tree, Rollup, i);

        for (Id share = 0; share < model->share_count; share++) {
            table_add_row(table, (RowShape){.minor = rollup->share_ns[share] == 0});
            rollup_set_columns(table, model, rollup);
            table_set_text(table, "category", model->shares[share].name);
            table_set_real(table, "cpu_s", to_seconds(rollup->share_ns[share]));
        }
    }
}

const TableType CATEGORY_TIMES_TABLE = {
    "category-times",    "Category Times",
    COLUMNS_OF(COLUMNS), .help = "the same in seconds, with each library apart",
    .of_run = fill,
};

/* Gathers the parts of a run's page. */
#include "tables/page/run_page.h"

#include "tables/columns.h"
#include "tables/page/run_parts.h"

static const Column SHARE_COLUMNS[] = {
    TEXT_COLUMN("name", "Category", "Category", SHOWN, "a category, or a library that has a column"),
    TEXT_COLUMN("help", "Meaning", "Meaning", SHOWN, "what counts as this category"),
    REAL_COLUMN("cpu_s", "CPU(s)", "CPU", "s", SHOWN, "the CPU time of all threads in this category"),
};

/* A row for each of the view's shares, so that other tables can name one by its id. */
static void add_shares(const RunPage *run)
{
    Table *table = page_add_chart(run->page, "chart-shares", "Categories", SHARE_COLUMNS);

    for (Id id = 0; id < run->model->share_count; id++) {
        const CategoryColumn *share = &run->model->shares[id];

        table_add_row(table, (RowShape){0});
        table_set_text(table, "name", share->name);
        table_set_text(table, "help",
                       share->category == CATEGORY_LIBRARY ? "the library's own code"
                                                           : category_info(share->category)->help);
        table_set_real(table, "cpu_s", to_seconds(share->cpu_ns));
    }
}

Page *page_of_run(const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    RunPage run = {page_new("run", model->run->facts.name), model, flat};

    add_shares(&run);
    page_add_lanes(&run);
    page_add_application(&run);
    page_add_code(&run);
    page_add_summary(&run);
    page_add_roofline(&run);
    page_add_flames(&run);
    page_add_timeline(&run);
    page_add_topology(&run);
    g_free(run.lanes.of_thread);
    return run.page;
}

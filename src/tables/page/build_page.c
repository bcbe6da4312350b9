#include "tables/page/build_page.h"

#include "tables/builds/screen_build.h"
#include "tables/page/build_jobs.h"
#include "tables/page/overview.h"

/* Several to a pixel, so that there is more to see on zooming in. */
enum { MOST_SLICES = 10000 };

Page *page_of_build(const BuildModel *model)
{
    Page *page = page_new("build", model->build->facts.name ?: "build");
    g_autoptr(Screen) screen = screen_of_build(model, "");
    Table *facts = page_add_facts(page, &model->build->facts);
    const Overview *overview = build_overview(model->build);

    page_add_fact(facts, "Machine", overview->host);
    page_add_fact(facts, "Sources", overview->source_root);
    page_add_fact(facts, "Build tree", overview->build_root);
    page_add_screen(page, screen);
    page_add_table(page, &BUILD_SUMMARY_TABLE, model);
    page_add_table(page, &BUILD_WARNINGS_TABLE, model);
    page_add_table(page, &COMPONENTS_TABLE, model);
    page_add_table(page, &LARGEST_TABLE, model);
    page_add_table(page, &ALONE_TABLE, model);
    page_add(page, sliced_timeline_table(model, "chart-load", MOST_SLICES));
    page_add_jobs(page, model);
    return page;
}

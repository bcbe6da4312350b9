/* The parts of a run's page, each made in a file of its own. Internal to views/page/. */
#pragma once

#include "model/run/flat_profile.h"
#include "tables/page/page.h"

/* The finest groups of threads that the page can tell apart: single threads while they are few, else
 * processes, else neighbouring processes. A reader chooses among these to filter the other views. */
typedef struct {
    Id count;
    Id *of_thread; /* NONE for a launcher's. Lanes follow the view's thread_order */
} Lanes;

typedef struct {
    Page *page;
    const RunModel *model;
    const FlatProfile *flat;
    Lanes lanes;
} RunPage;

/* Fills in the lanes, and describes them in the table "chart-lanes". */
void page_add_lanes(RunPage *run);

void page_add_summary(const RunPage *run);
void page_add_application(const RunPage *run);
void page_add_code(const RunPage *run);
void page_add_roofline(const RunPage *run);
void page_add_flames(const RunPage *run);
void page_add_timeline(const RunPage *run);
void page_add_topology(const RunPage *run);

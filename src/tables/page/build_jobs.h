/* The jobs on a build's page. Internal to views/page/. */
#pragma once

#include "model/builds/build_model.h"
#include "tables/page/page.h"

/* Adds "chart-jobs", which lists as many jobs as a page can hold, and "chart-merged-jobs" for the rest. */
void page_add_jobs(Page *page, const BuildModel *model);

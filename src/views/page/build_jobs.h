/* The jobs on a build's page. Internal to views/page/. */
#pragma once

#include "views/build/build_view.h"
#include "views/page/page.h"

/* Adds "chart-jobs", which lists as many jobs as a page can hold, and "chart-merged-jobs" for the rest. */
void page_add_jobs(Page *page, const BuildView *view);

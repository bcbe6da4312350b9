/* The page of a run. */
#pragma once

#include "model/run/run_model.h"
#include "tables/page/page.h"

/* MODEL must outlast the page. */
Page *page_of_run(const RunModel *model);

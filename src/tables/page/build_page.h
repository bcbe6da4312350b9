/* The page of a build. */
#pragma once

#include "model/builds/build_model.h"
#include "tables/page/page.h"

/* The caller frees it, and before the view's build. */
Page *page_of_build(const BuildModel *model);

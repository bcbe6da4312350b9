/* The page of a build. */
#pragma once

#include "views/build/build_view.h"
#include "views/page/page.h"

/* The caller frees it, and before the view's build. */
Page *page_of_build(const BuildView *view);

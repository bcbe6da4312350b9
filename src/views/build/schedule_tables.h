/* The tables that judge a build as a whole, and say what held it up. The caller frees each. */
#pragma once

#include "views/build/build_view.h"
#include "views/table.h"

Table *build_summary_table(const BuildView *view);
Table *build_warnings_table(const BuildView *view);
Table *slowest_table(const BuildView *view);
Table *largest_table(const BuildView *view);
Table *alone_table(const BuildView *view);
Table *critical_path_table(const BuildView *view);
Table *timeline_table(const BuildView *view);

/* The table `timeline` under another name, and as fine as a chart needs it. */
Table *sliced_timeline_table(const BuildView *view, const char *name, guint most_slices);

/* Of the compiles that went through a compiler cache. */
typedef struct {
    int64_t compiles, hits;
} CacheUse;

CacheUse build_cache_use(const Build *build);

/* Of the command, or from the first job to the last where hotloop did not run it. */
int64_t build_wall_ns(const BuildView *view);

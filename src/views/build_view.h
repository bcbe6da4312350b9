/* The judgements that all tables of a build share: above all, which component each job belongs to. */
#pragma once

#include "profile/build.h"

typedef enum { BY_DEFAULT, BY_PROJECT, BY_TARGET, BY_DIRECTORY, BY_TOOL } Grouping;

typedef struct ComponentRules ComponentRules;

/* What is not set here is taken from the options that the build was recorded with. */
typedef struct {
    Grouping by;
    const ComponentRules *rules; /* or NULL */
    int64_t memory_kb;           /* that the jobs must fit in; 0 for the machine's */
} BuildOptions;

typedef struct {
    int64_t span_ns;     /* from the first job's start to the last one's end */
    int64_t wall_sum_ns; /* Σ job durations */
    int64_t busy_ns;     /* while at least one job ran */
    int64_t cpu_ns;      /* the build tools' included */
    int64_t peak_rss_kb; /* of all processes at one instant; NONE if memory was not sampled */
    int peak_concurrency, failed_jobs;
} BuildTotals;

typedef struct {
    const Build *build;
    BuildOptions options; /* in force */
    BuildTotals totals;
    const char **components; /* their names, by CPU time, largest first; declared ones that ran nothing too */
    Id component_count;
    Id *job_components; /* by job */
} BuildView;

/* BUILD and the rules must outlast the view. OPTIONS may be NULL. */
BuildView *build_view_new(const Build *build, const BuildOptions *options);
void build_view_free(BuildView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildView, build_view_free)

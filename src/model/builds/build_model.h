/* The judgements that all tables of a build share: above all, which component each job belongs to. */
#pragma once

#include "model/builds/component_rules.h"
#include "profile/build.h"

typedef enum { BY_DEFAULT, BY_PROJECT, BY_TARGET, BY_DIRECTORY, BY_TOOL } Grouping;

/* As in --by, in the order of Grouping, and then NULL. */
extern const char *const GROUPING_NAMES[];

#define UNKNOWN_COMPONENT "unknown"

/* What is not set here is taken from the settings; BY and RULES only if neither is set. Where both are in
 * force, BY groups the jobs that no rule matches. */
typedef struct {
    Grouping by;
    const ComponentRules *rules; /* or NULL */
    int64_t memory_kb;           /* that the jobs must fit in; 0 for the machine's */
} BuildOptions;

typedef struct {
    int64_t span_ns;     /* from the first job's start to the last one's end */
    int64_t wall_sum_ns; /* Σ job durations */
    int64_t cpu_ns;      /* the build tools' included */
    int64_t peak_rss_kb; /* of all processes at one instant; NONE if memory was not sampled */
    int peak_concurrency, failed_jobs;
} BuildTotals;

/* The same of one component's jobs. */
typedef struct {
    int64_t first_start_ns, last_end_ns, wall_sum_ns;
    double weighted_ns;         /* Σ ∫ dt / (all jobs running at t) */
    int64_t user_ns, kernel_ns; /* these and the next two are NONE if it has jobs, and none was measured */
    int64_t max_rss_kb, peak_rss_kb;
    int jobs, failed_jobs, peak_concurrency;
} ComponentTotals;

typedef struct BuildModel {
    const Build *build;
    BuildOptions options; /* in force */
    BuildTotals totals;
    const char **components; /* their names, by CPU time, largest first; declared ones that ran nothing too */
    Id component_count;
    Id *job_components; /* by job */
    ComponentTotals *component_totals;
    int64_t tools_peak_rss_kb; /* the most that the build tools held together; NONE if not sampled */
    struct Grouper *grouper;
    char *unused_rules; /* a sentence that names the rules that got no job; NULL if there are none */
} BuildModel;

/* BUILD and the rules must outlast the model. OPTIONS may be NULL. */
BuildModel *build_model_new(const Build *build, const BuildOptions *options);
void build_model_free(BuildModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildModel, build_model_free)

/* Of the compiles that went through a compiler cache. */
typedef struct {
    int64_t compiles, hits;
} CacheUse;

CacheUse build_cache_use(const Build *build);

/* Of the command, or from the first job to the last where hotloop did not run it. */
int64_t build_wall_ns(const BuildModel *model);

/* The percentage of the cores' time that the build used; NaN if they are not known. */
double build_cpu_use_pct(const BuildModel *model);

typedef struct {
    const char *name;
    ComponentTotals totals;
    bool is_tools; /* it stands for the build tools, which have CPU time and memory, but no jobs */
} Component;

/* An array of Component, by CPU time, largest first. The caller frees it. */
GArray *build_components(const BuildModel *model);

/* NONE if it was not measured. */
int64_t component_cpu_ns(const ComponentTotals *totals);

/* How many of its jobs ran at once, on average. */
double component_concurrency(const ComponentTotals *totals);

static inline int64_t job_wall_ns(const Job *job)
{
    return MAX(job->end_ns - job->start_ns, 0);
}

static inline bool job_failed(const Job *job)
{
    return job->exit_status > 0 || job->signal > 0;
}

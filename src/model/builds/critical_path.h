/* The chain of dependent jobs that takes longest. No number of cores makes a build faster than that. */
#pragma once

#include "profile/build.h"

typedef struct {
    GArray *jobs;    /* of Id, first to last, which is ascending; empty if the build has no jobs */
    int64_t wall_ns; /* the sum of their durations, without the time that they waited for a free slot */
    Id longest;      /* of these jobs, or NONE */
    bool inferred;   /* the dependencies are not the build tool's own */
} CriticalPath;

CriticalPath *critical_path_new(const Build *build);
void critical_path_free(CriticalPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CriticalPath, critical_path_free)

bool critical_path_has(const CriticalPath *path, Id job);

static inline Id critical_path_job(const CriticalPath *path, guint index)
{
    return g_array_index(path->jobs, Id, index);
}

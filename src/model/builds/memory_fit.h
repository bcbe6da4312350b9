/* The largest -j that is sure to fit in memory.
 *
 * It is the bound of the worst case, in which the largest jobs all reach their peaks at one instant. It
 * therefore holds for any order of the jobs, and a greater -j may well get by. */
#pragma once

#include "model/builds/build_model.h"

typedef enum {
    FIT_UNKNOWN,  /* the jobs' memory, or the limit, is not known */
    FIT_NO_JOB,   /* the largest job is too large on its own */
    FIT_SOME,     /* memory limits -j */
    FIT_ALL_JOBS, /* all jobs at once */
} FitKind;

typedef struct {
    FitKind kind;
    int64_t limit_kb; /* that was asked for, else the machine's; or NONE */
    int64_t tools_kb; /* set aside for the build tools */
    guint jobs;       /* that fit: the first of LARGEST */
    GArray *largest;  /* of RankedJob */
} MemoryFit;

MemoryFit *memory_fit_new(const BuildModel *model);
void memory_fit_free(MemoryFit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryFit, memory_fit_free)

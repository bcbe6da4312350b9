/* Plans, kept under $XDG_CACHE_HOME/hotloop. Whatever is wrong with the cache costs only the time to plan.
 *
 * Any thread may call these. */
#pragma once

#include "count/planner.h"

#define PLAN_CACHE_FOLDER "plans"

/* A plan whose checksum is right, mapped. */
typedef struct {
    int descriptor; /* can be mapped as code, and will not change */
    const PlanHeader *header;
} Plan;

/* The plan of the ELF file at PATH, made now if need be. Errors are the planner's. */
Plan *plan_obtain(const char *path, GError **error);

void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Files that get the same plan from this build of hotloop have the same name. */
typedef struct {
    char text[41];
} PlanName;

bool plan_name(const char *path, PlanName *name, GError **error);

/* NULL if it has yet to be made. */
Plan *plan_find(const PlanName *name);

/* Reads only the header of the plan at PATH, which may be of any version. */
bool plan_peek(const char *path, PlanHeader *header);

/* Evicts the plans unused for longest if the cache is over its limit. This looks at every file in it. */
void plan_cache_trim(void);

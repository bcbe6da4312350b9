/* Plans, kept under $XDG_CACHE_HOME/hotloop. Whatever is wrong with the cache costs only the time to plan. */
#pragma once

#include "count/planner.h"

/* A plan whose checksum is right, open and mapped. */
typedef struct {
    int descriptor;
    const PlanHeader *header;
} Plan;

/* The plan of the ELF file at PATH, made now if need be. Any thread may call it. Errors are the planner's. */
Plan *plan_obtain(const char *path, GError **error);

void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

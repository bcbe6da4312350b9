/* What the plan server does in its own process. */
#pragma once

#include "count/cache.h"
#include "record/plans/server.h"

/* The service ends with one of these for each plan, with its descriptor; and a last one without. */
typedef struct {
    PlanEffort effort;
    PlanName name;
} Handover;

/* Serves whoever connects to LISTENER, until CONTROL is readable; then hands over through that. */
void service_run(int listener, int control, const PlanAudience *audience);

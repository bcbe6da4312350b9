/* What the plan server does in its own process. */
#pragma once

#include "record/plans/server.h"

/* Serves whoever connects to LISTENER, until CONTROL is readable; then sends its PlanEffort there. */
void service_run(int listener, int control, const char *raw, const PlanAudience *audience);

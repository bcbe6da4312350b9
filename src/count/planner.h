/* Makes the plan of one ELF file. The same file always gets the same plan. */
#pragma once

#include <glib.h>

#include "format/plan.h"

/* The code of such an error is PLAN_REFUSED or PLAN_FORBIDDEN, and its message a few words. */
#define PLANNER_ERROR planner_error_quark()
GQuark planner_error_quark(void);

/* Any thread may call it. */
GBytes *planner_plan(const char *path, GError **error);

/* Release 0.1.0 kept no ledgers in raw/. Only the plans that it left in the cache can decode its counters. */
#pragma once

#include <glib.h>

#include "format/plan.h"

/* Whether HEADER is that of such a plan. */
bool migrate_needs_plan(const PlanHeader *header);

/* For such a PLAN, one of today's version that has only the ledger; else PLAN. The caller unrefs it. Its
 * checksum must have been tested. */
GBytes *migrate_plan(GBytes *plan);

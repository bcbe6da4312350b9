/* What the ranks of a job give away: that some are missing, or ran beyond the planner's reach. */
#pragma once

#include "model/run/run_model.h"
#include "tables/common_tables.h"
#include "tables/screen.h"

/* Adds the warnings of missing and uncounted ranks and workers to TABLE, where they apply. MISSING_ARE_KNOWN
 * if the recording has named those already. */
void ranks_check(Table *table, const RunModel *model, bool missing_are_known);

/* Says which ranks --ranks left out, and which were spawned. */
void ranks_add_note(Screen *screen, const RunModel *model);

/* The remedy for both warnings: the form of the command that records and counts on every node. */
#define RANKS_REMEDY "put hotloop inside the launcher: mpirun (or srun) ... hotloop run -o DIR -- PROGRAM"

/* What follows from measuring only a part of a run: of its time, or of its ranks. */
#pragma once

#include "model/warnings.h"

/* The form of the command that records and counts on every node. */
#define RANKS_REMEDY "put hotloop inside the launcher: mpirun (or srun) ... hotloop run -o DIR -- PROGRAM"

/* How long any of the program's processes was being measured. */
int64_t scope_measured_ns(const RunModel *model);

/* The list after --ranks, or NULL. */
const char *scope_ranks(const Run *run);

/* Says what was left out, if anything was, as by words_say. */
void scope_add_notes(GPtrArray *notes, const RunModel *model);

/* Warns, and returns true, if the choice of a part is why there is no sample. */
bool scope_check(Warnings *warnings, const RunModel *model);

/* Warns of ranks and spawned workers that are missing, or ran beyond the planner's reach. */
void scope_check_ranks(Warnings *warnings, const RunModel *model);

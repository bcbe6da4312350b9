/* What follows from measuring only a part of a run. */
#pragma once

#include "model/run/run_model.h"
#include "tables/screen.h"

/* How long any of the program's processes was being measured. */
int64_t scope_measured_ns(const RunModel *model);

/* The list after --ranks, or NULL. */
const char *scope_ranks(const Run *run);

/* Says what was left out, if anything was. */
void scope_add_notes(Screen *screen, const RunModel *model);

/* Warns, and returns true, if the choice of a part is why there is no sample. */
bool scope_check(Table *warnings, const RunModel *model);

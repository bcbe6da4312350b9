/* Turns the counters of a run's processes into its counts, by the plans that the processes applied.
 *
 * A plan that is not the one that ran gives a warning and no count. */
#pragma once

#include "analyze/code_map.h"
#include "analyze/reduction.h"

typedef struct Accountant Accountant;

Accountant *accountant_new(CodeMap *code);
void accountant_free(Accountant *accountant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accountant, accountant_free)

/* Adds the counts of PROCESS, whose ProcessModules are the run's last, from FIRST_MODULE on. MODULES leads
 * from its trace's module numbers to ids. The entry of each function with a FLOP becomes a location. */
void accountant_add(Accountant *accountant, const ProcessCounts *counts, Id process, Id first_module,
                    GHashTable *modules);

/* Gives the counts their functions and loops, and says of each function whether it is counted. Call once,
 * when the locations have been symbolised; until then the run's counts must not be read. */
void accountant_finish(Accountant *accountant);

/* Turns the counters of a run's processes into its counts, by the ledgers of the plans that they applied.
 *
 * Nothing is planned here. A missing ledger gives a warning and no count. */
#pragma once

#include "analyze/code_map.h"
#include "analyze/reduction.h"

typedef struct Accountant Accountant;

/* The ledgers are in CODE's raw/. */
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

/* Of an ended run: shrinks the ledgers to what its counters need, unless more counters may yet turn up. */
void accountant_trim_ledgers(Accountant *accountant);

/* What the samples of one process tell of a loop's accesses to memory: how far each ranges, and whether
 * threads meet in its cache lines. Addresses stay in here, and only summaries leave. */
#pragma once

#include "format/replay_log.h"
#include "record/replay/addresses.h"

typedef struct Accesses Accesses;

/* CODE must outlast it. */
Accesses *accesses_new(const LoopCode *code);
void accesses_free(Accesses *accesses);

/* The cache lines that were written lately, by any loop. */
typedef struct RecentWrites RecentWrites;

/* For g_free. */
RecentWrites *recent_writes_new(void);

/* Takes in a SAMPLE that lies in the loop. MEMORY is as for loop_code_touches. */
void accesses_add(Accesses *accesses, const BoardSample *sample, ProgramMemory memory, RecentWrites *writes);

/* Of the site at INDEX among the loop's; all but the module and the header. */
ReplayAccess accesses_summary(const Accesses *accesses, unsigned index);

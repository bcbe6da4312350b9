/* Turns the wait log of a process into the waits of its threads. */
#pragma once

#include "analyze/code_map.h"
#include "analyze/reduction.h"

typedef struct WaitMerger WaitMerger;

WaitMerger *wait_merger_new(CodeMap *code);
void wait_merger_free(WaitMerger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitMerger, wait_merger_free)

/* Adds the waits of the run's last process, which is REDUCTION, of the file TRACE, and started at START_NS.
 * A process that was cut short while it was blocked is given the life that it was seen to have. */
void wait_merger_add(WaitMerger *merger, const Reduction *reduction, const char *trace, int64_t start_ns);

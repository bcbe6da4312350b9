/* From the logs of replay to the run's captures, accesses and footprints. */
#pragma once

#include "analyze/code_map.h"

/* Reads every such log in RAW and in its ranks' folders. Call it once the run has its processes, and before
 * its locations are symbolised. */
void replays_add(CodeMap *code, const char *raw);

/* Whether there is such a log. */
bool replays_are_in(const char *raw);

/* What the iterations of a loop hand on to each other.
 *
 * An operation depends on those that wrote the registers and the bytes that it read. A chain is a strongly
 * connected component of that graph, within one visit of the loop. */
#pragma once

#include "replay/measurement.h"
#include "replay/trace.h"

/* By operation. */
typedef struct {
    bool steers[MAX_OPERATIONS]; /* a branch or an address depends on it, so no variant may change it */
    bool chases[MAX_OPERATIONS]; /* its address depends on what it loaded */
    bool is_cut[MAX_OPERATIONS]; /* without these, no chain is left but counters and those that steer */
} Dependences;

/* Also fills in what MEASUREMENT says of chains. */
void dependences_find(const Trace *trace, Window window, Dependences *dependences, Measurement *measurement);

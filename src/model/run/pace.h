/* How fast a loop ran, and how fast it could: its cycles for an iteration, against the limits of the best
 * cores of its architecture. No core beats those, so a gain that is reckoned from them is a bound. */
#pragma once

#include "arch/architecture.h"
#include "model/run/flat_profile.h"

/* The most cycles that a core takes until a sum is ready. */
enum { PACE_SLOWEST_ADDITION = 5 };

/* A core runs about this many simple instructions during one division or gather, or one wait for a sum. */
enum { SLOW_INSTRUCTION_COST = 12 };

/* All in cycles for an iteration. */
typedef struct {
    double measured; /* NaN without counts */
    double in_place; /* the least for these instructions, if none were slow or waited for another */
    double at_best;  /* the least for its FLOPs and bytes, in the widest vectors that its addresses allow */
} Pace;

/* HOTSPOT is a loop; nested loops are left out. */
Pace pace_of_loop(const FlatProfile *flat, const Hotspot *hotspot);

/* That of its module. One that was not read has no loops and no options, and gets the host's. */
const Architecture *architecture_of_function(const Run *run, Id function);

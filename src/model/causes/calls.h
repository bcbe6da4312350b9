/* The time of a loop's brief calls: those that its iterations pay for as they do for their own code. */
#pragma once

#include "model/run/flat_profile.h"

typedef struct {
    int64_t ns, samples;
    int64_t libm_ns;    /* a part of that */
    const char *callee; /* of the call that took longest; or NULL */
    int64_t callee_ns;
} CallTime;

/* By hotspot: the user time in the callees of a loop that is in no loop of theirs, and all that in libm.
 * Waiting, I/O and the allocator have findings of their own, and are left out. The caller frees it. */
CallTime *calls_measure(const RunModel *model);

/* When a process was measured: its life, less its pauses. */
#pragma once

#include "profile/run.h"

/* The first of PROCESS's pauses that ends after TIME_NS; else one of a later process, or the number of rows.
 */
Id pauses_find(const Run *run, Id process, int64_t time_ns);

/* Steps through the measured stretches of PROCESS from *FROM_NS until TO_NS. Moves *FROM_NS to the start of
 * the next and sets *END_NS to its end, from which the caller goes on; false if none is left. */
bool pauses_next_stretch(const Run *run, Id process, int64_t *from_ns, int64_t to_ns, int64_t *end_ns);

/* The sum of those stretches. */
int64_t pauses_measured_ns(const Run *run, Id process, int64_t from_ns, int64_t to_ns);

/* The pauses and the named regions of a process, from its reduction into the run. */
#pragma once

#include "analyze/reduction.h"
#include "profile/run.h"

/* ORIGIN_NS is when the trace's clock began. A pause that never ended lasts until phases_finish. */
void phases_add_pauses(Run *run, const Reduction *reduction, Id process, int64_t origin_ns);

/* NAMES numbers the run's regions, which all processes share. It starts as all zeros. */
void phases_add_regions(Run *run, Numbering *names, const Reduction *reduction, Id first_thread);

/* Keeps each pause within its process's life, and counts its times from ORIGIN_NS. */
void phases_finish(Run *run, int64_t origin_ns);

/* The parts of a trace that are timed. A window begins and ends with the loop's header. */
#pragma once

#include "replay/measurement.h"
#include "replay/trace.h"

enum { LEAST_ITERATIONS = 4 };

typedef struct {
    int sets, ways;
} CacheShape;

/* The longest visit of the loop. If that is short, the visits that outer loops or callers string together, as
 * long as those do little else. It may be empty. */
Window window_choose(const Trace *trace);

/* A part of WINDOW whose lines fit in CACHE. Returns false, and all of it, if there is none. */
bool window_fit(const Trace *trace, Window window, CacheShape cache, Window *part);

/* Fills in what can be counted: iterations, instructions and branches. */
void window_count(const Trace *trace, Window window, Measurement *measurement);

/* Ends TRACE where the guest first accessed the sandbox's own memory. Returns whether it did. */
bool trace_end_at_collision(Trace *trace);

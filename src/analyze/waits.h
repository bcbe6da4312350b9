/* The metric `waiting`, from what the watcher saw of a process's threads. */
#pragma once

#include "analyze/reduction.h"

/* Adds the waits that were recorded beside the file TRACE, if any were. */
void waits_add(Reduction *reduction, const char *trace);

/* Tells a process that still runs from one that was killed. Their traces look the same. */
#pragma once

#include "format/trace.h"

/* Whether the process whose trace is at PATH is alive. False if it ran on another host. */
bool liveness_is_running(const char *path, const TraceHeader *header);

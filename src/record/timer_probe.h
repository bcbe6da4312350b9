/* Which CPU timer the agent can use on this kernel without interrupting system calls. */
#pragma once

#include "format/trace.h"

/* Finds out by trying. That takes the calling thread up to a tick, or a few on a kernel that does interrupt.
 */
TraceTimer timer_probe(void);

/* Which loops wait for memory, so that better instructions would only wait longer. */
#pragma once

#include "model/run/flat_profile.h"

/* The most that a core of HOST keeps to itself: its L2 cache, or the usual size of one if that is more. */
double core_cache_bytes(const Run *run, Id host);

/* Whether HOTSPOT, a loop, has little arithmetic, and either reaches its data through indices or sweeps more
 * than a core's caches hold: by itself, or row by row within a nest. Without counts, one with little
 * arithmetic and few branches is taken to. */
bool loop_waits_for_memory(const FlatProfile *flat, const Hotspot *hotspot);

/* Whether memory can be what limits that loop. It cannot if an entry of its whole nest loads and stores less
 * than an L3 cache holds, unless the loop stalls as one does that gets other data each time. */
bool loop_may_reach_memory(const FlatProfile *flat, const Hotspot *hotspot);

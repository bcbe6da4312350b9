/* Whether a thread's work keeps step with the kernel's tick, which then sees the same part of it each time.
 */
#pragma once

#include "format/trace.h"

/* Of one thread's samples. Starts as all zeros. */
typedef struct {
    uint64_t last_us, gaps_us[2]; /* the last sample's time, and the last two gaps between samples */
    uint64_t repeats;             /* samples that came after a pause as long as one of those */
} TickAliasing;

void tick_aliasing_add(TickAliasing *aliasing, const TraceHeader *header, uint64_t time_us);

/* Judges a thread that ran for CPU_US of its LIFE_US, and got so many SAMPLES. */
bool tick_aliasing_is_seen(const TickAliasing *aliasing, const TraceHeader *header, uint64_t life_us,
                           uint64_t cpu_us, uint64_t samples);

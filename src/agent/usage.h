/* What the kernel knows of this process. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* When the process started, in clock ticks since boot; 0 without /proc. */
uint64_t usage_start_ticks(void);

/* Call once in each program and forked child, before the next. */
void usage_start(void);

/* The most memory that this program has held. Unless INSIST is set, it is 0 when asking again so soon would
 * be costly. */
uint64_t usage_peak_rss_kb(uint64_t now_us, bool insist);

/* How often the threads of the process have given up their cores to wait. */
uint32_t usage_sleeps(void);

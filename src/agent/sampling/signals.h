/* The sampling signal, kept out of the program's sight. */
#pragma once

#include <stdbool.h>

#include "agent/kernel.h"

/* glibc's SIGSETXID. libc lets no program block it, wait for it, or change its action. */
enum { SAMPLING_SIGNAL = 33 };

/* From now on the sampling signal calls ON_SAMPLE, with every signal blocked. It comes from the
 * tick or from a perf timer. */
void signals_start(void (*on_sample)(ucontext_t *context, bool is_tick));

/* Takes the signal back from libc, which claims it when it creates its first thread. */
void signals_reclaim(void);

static inline KernelSignalSet signals_without_ours(KernelSignalSet set)
{
    return set & ~((KernelSignalSet)1 << (SAMPLING_SIGNAL - 1));
}

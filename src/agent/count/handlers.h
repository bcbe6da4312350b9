/* The program's signal handlers, which must never see the address of a counting copy. */
#pragma once

#include <stdbool.h>

#include "agent/kernel.h"

/* Takes charge of every handler, present and future. Call it while the process has one thread. False if libc
 * cannot be patched: then nothing may be counted. */
bool handlers_start(void);

bool handlers_are_started(void);

/* The system call rt_sigaction, as the program should see it. Async-signal-safe. */
long handlers_exchange(int number, const KernelSignalAction *wanted, KernelSignalAction *old);

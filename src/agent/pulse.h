/* A perf_event that raises the sampling signal in one thread, more often than the kernel's tick could.
 * Everything here is async-signal-safe, and for the thread itself to call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is closed. */
typedef struct {
    int descriptor;
    uint64_t id; /* the kernel's, which tells the event from whatever else may take its descriptor */
} Pulse;

/* Asks for one signal after PERIOD_US of CPU time. Returns 0 or minus the error number. */
long pulse_open(Pulse *pulse, uint32_t period_us);

/* False too if the program has closed its descriptor. */
bool pulse_is_open(const Pulse *pulse);

/* After a signal, asks for the next. */
void pulse_repeat(const Pulse *pulse);

void pulse_close(Pulse *pulse);

/* In a forked child: lets go of an event that goes on in the parent. */
void pulse_forget(Pulse *pulse);

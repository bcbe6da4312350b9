/* Runs the program's code inside a sandbox. Every run begins at the guest's starting point: its registers,
 * and the snapshot of its pages. */
#pragma once

#include "replay/measurement.h"
#include "replay/request.h"
#include "replay/trace.h"

/* Takes over the signals by which the guest stops. Call it before the sandbox is confined. */
bool guest_prepare(void);

/* Makes the held thread the starting point, and pulls the pages that it goes on to touch. */
ReplayStatus guest_capture(const CaptureRequest *request);

/* Fills in TRACE, whose nest is set, with up to LIMIT steps. If it HURRIES, every visit of the loop is cut
 * short after two or three iterations, in turn, to see the next visits begin. */
void guest_trace(Trace *trace, int limit, bool hurries);

/* Moves the starting point so many steps on. The steps of TRACE stay as they are. */
bool guest_advance(Trace *trace, int steps);

typedef struct {
    int counter; /* a general register that gets COUNT, or -1 */
    uint32_t count;
    bool flushes;        /* subnormals to zero */
    bool met_subnormals; /* a result */
} GuestRun;

/* Runs at full speed up to a stop of patches.h, and returns the ticks of clock.h that this took; 0
 * if it ended in another way. The caller restores the pages. */
uint64_t guest_run(GuestRun *run);

/* The life of a sandbox process, and the messages between it and its parent:
 *
 *     ready: a ReplayStatus  ->
 *                            <-  a CaptureMessage
 *     a ReplayStatus         ->
 *                            <-  a Nest
 *     a Measurement          ->                        */
#pragma once

#include "replay/sandbox.h"
#include "replay/space.h"
#include "replay/window.h"

typedef struct {
    CaptureRequest request;
    uint8_t extended[MAX_EXTENDED_SIZE];
} CaptureMessage;

typedef struct {
    int socket, memory;
    SpecialMapping *mappings;
    size_t mapping_count;
    CacheShape l1;
} SandboxSetup;

/* All that the child does. It ends the process. */
void inside_main(const SandboxSetup *setup);

/* One in which nothing is measured. */
Measurement measurement_empty(ReplayStatus status);

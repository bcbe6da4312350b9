/* The copy of a thread's registers and stack that the kernel makes for a sample. */
#pragma once

#include "record/unwind/walk.h"

typedef struct {
    UnwindRegisters registers;
    const uint8_t *stack; /* from the stack pointer on */
    uint64_t size;
    bool is_cut; /* the stack may go on */
} Snapshot;

/* As walk_outside. A stack that goes on beyond the copy is too deep. */
void snapshot_walk(const Snapshot *snapshot, AddressSpace *space, TraceFrame buffer[TRACE_MAX_FRAMES],
                   TraceSample *sample);

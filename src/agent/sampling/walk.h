/* From the registers of an interrupted thread to its call stack. For the sampling handler. */
#pragma once

#include <ucontext.h>

#include "agent/loader/modules.h"

typedef struct {
    uint64_t low, high;
} StackBounds;

/* One thread's. */
typedef struct {
    StackBounds stack;           /* from any stack pointer within these, all is readable up to HIGH */
    const OpenMpRuntime *openmp; /* on the last stack, and safe for a handler to call; or NULL */
    TraceFrame frames[TRACE_MAX_FRAMES];
} Walker;

/* Call once, after modules_start. */
void walk_start(void);

/* Fills in the frames, depth and end of SAMPLE. The frames last until the next call. */
void walk_stack(Walker *walker, const ucontext_t *context, TraceSample *sample);

/* The same for the stack with which every program begins: one frame, at the loader's entry. */
void walk_loader_entry(Walker *walker, TraceSample *sample);

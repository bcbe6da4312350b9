#include "record/perf/snapshot.h"

typedef struct {
    const Snapshot *snapshot;
    bool ran_out;
} Reading;

static bool read_copy(UnwindMemory *memory, uint64_t address, uint64_t *value)
{
    Reading *reading = memory->context;
    const Snapshot *snapshot = reading->snapshot;
    const uint64_t offset = address - snapshot->registers.value[UNWIND_SP];

    /* In an epilogue the rules still name the places of registers that have been popped, which the copy
     * lacks. Only the frame pointer matters to the walk, and if it is among them it has its caller's value
     * again. */
    if (offset >= (uint64_t)-RED_ZONE) {
        *value = snapshot->registers.value[UNWIND_FP];
        return true;
    }
    if (offset + sizeof *value > snapshot->size) {
        reading->ran_out = snapshot->is_cut;
        return false;
    }
    memcpy(value, snapshot->stack + offset, sizeof *value);
    return true;
}

void snapshot_walk(const Snapshot *snapshot, AddressSpace *space, TraceFrame buffer[TRACE_MAX_FRAMES],
                   TraceSample *sample)
{
    Reading reading = {snapshot};

    walk_outside(space, snapshot->registers, &(UnwindMemory){.read = read_copy, .context = &reading}, buffer,
                 sample);
    if (sample->end == TRACE_STACK_BROKEN && reading.ran_out)
        sample->end = TRACE_STACK_TOO_DEEP;
}

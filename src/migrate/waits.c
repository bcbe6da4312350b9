/* A record is a tag byte, four ULEB128 numbers, for a module two strings, and a check byte. Frames are
 * numbered from 1 as they come, each after its caller. A look comes before the threads that it saw. */
#include "migrate/migrate.h"

enum { OLD_LOOK = 1, OLD_MODULE, OLD_FRAME, OLD_THREAD };

typedef struct {
    uint8_t tag;
    uint64_t numbers[4];
    const char *path, *build_id;
} OldRecord;

typedef struct {
    uint64_t caller;
    TraceFrame frame;
} OldFrame;

static bool decode(Cursor *log, OldRecord *record)
{
    const uint8_t *start = log->at;
    uint8_t check = 1;

    record->tag = cursor_u8(log);
    for (size_t i = 0; i < G_N_ELEMENTS(record->numbers); i++)
        record->numbers[i] = cursor_uleb(log);
    record->path = record->tag == OLD_MODULE ? cursor_string(log) : NULL;
    record->build_id = record->tag == OLD_MODULE ? cursor_string(log) : NULL;
    while (start < log->at)
        check = (uint8_t)(check * 37 + *start++);
    if (cursor_u8(log) != check || record->tag < OLD_LOOK || record->tag > OLD_THREAD)
        cursor_fail(log);
    return !log->failed;
}

/* NUMBERS are the tid, the state, the innermost frame and the wait for a core. */
static void give_thread(const uint64_t *numbers, const GArray *frames, TakeRecord *take, void *data)
{
    TraceFrame stack[TRACE_MAX_FRAMES];
    uint32_t depth = 0;

    for (uint64_t index = numbers[2] - 1; index < frames->len && depth < TRACE_MAX_FRAMES;
         index = g_array_index(frames, OldFrame, index).caller - 1)
        stack[TRACE_MAX_FRAMES - ++depth] = g_array_index(frames, OldFrame, index).frame;
    take(data, &(TraceRecord){TRACE_SAMPLE,
                              .sample = {.depth = depth, .frames = stack + TRACE_MAX_FRAMES - depth}});
    take(data, &(TraceRecord){TRACE_WAIT, .wait = {numbers[0], numbers[1], numbers[3], depth > 0}});
}

bool migrate_waits(Cursor log, TakeRecord *take, void *data)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(OldFrame));
    TraceRecord look = {TRACE_LOOK, .look = {0}};

    for (OldRecord old; cursor_left(&log) && decode(&log, &old);) {
        const uint64_t *n = old.numbers;

        if (old.tag == OLD_LOOK) {
            take(data, &look);
            look.look = (TraceLook){n[0], n[1]};
        } else if (old.tag == OLD_MODULE) {
            take(data,
                 &(TraceRecord){TRACE_MODULE, .module = {n[0], n[1], old.path, old.build_id, n[2], n[3]}});
        } else if (old.tag == OLD_FRAME) {
            g_array_append_vals(frames, &(OldFrame){n[0], n[1]}, 1);
        } else {
            give_thread(n, frames, take, data);
        }
    }
    take(data, &look);
    return !log.failed;
}

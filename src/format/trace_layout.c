#include "format/trace_layout.h"

/* clang-format off */
#define NUMBER(field) {offsetof(TraceRecord, field), false}
#define STRING(field) {offsetof(TraceRecord, field), true}
/* clang-format on */

enum { MAX_FIELDS = 8 };

static const RecordField layouts[][MAX_FIELDS] = {
    [TRACE_IMAGE] = {NUMBER(image.time_us), STRING(image.executable), STRING(image.command),
                     STRING(image.rank_variable), NUMBER(image.rank)},
    [TRACE_MODULE] = {NUMBER(module.number), NUMBER(module.kind), STRING(module.path),
                      STRING(module.build_id), NUMBER(module.file_size), NUMBER(module.file_mtime_ns)},
    [TRACE_THREAD] = {NUMBER(thread.number), NUMBER(thread.tid), NUMBER(thread.start_us)},
    [TRACE_THREAD_STATE] = {NUMBER(state.number), NUMBER(state.time_us), NUMBER(state.cpu_us),
                            NUMBER(state.omp_thread), NUMBER(state.ended), STRING(state.name)},
    [TRACE_EXEC] = {NUMBER(exec.time_us), STRING(exec.path)},
    [TRACE_PROBLEM] = {STRING(problem.message), STRING(problem.remedy)},
};

const RecordField *trace_record_fields(unsigned tag)
{
    return tag < sizeof layouts / sizeof *layouts && layouts[tag][0].offset ? layouts[tag] : NULL;
}

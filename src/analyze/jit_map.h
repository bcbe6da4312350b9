/* The names that a JIT compiler gave its code, from /tmp/perf-PID.map. */
#pragma once

#include <glib.h>

#include "format/trace.h"

#define JIT_MAP_SUFFIX ".map"

typedef struct JitMap JitMap;

/* The map of the process whose trace is at PATH, or NULL. It is the copy beside the trace. Without one it is
 * the process's own, if that can be trusted. */
JitMap *jit_map_load(const char *path, const TraceHeader *header, bool is_running);
void jit_map_free(JitMap *map);

/* Makes that copy, if the process has ended. */
void jit_map_keep(const char *path, const TraceHeader *header);

/* The name of the code at ADDRESS. NULL if it has none, or has had several: a map does not say when. */
const char *jit_map_name(const JitMap *map, uint64_t address);

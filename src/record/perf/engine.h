/* The second engine: it samples processes from outside, through perf_event, and writes the traces that the
 * agent would. It reads perf's ring-buffer records in a thread of its own, which takes no signal. */
#pragma once

#include "record/child.h"
#include "record/manifest.h"

typedef struct {
    const char *raw;
    const Manifest *manifest; /* its settings give the rate and the scope */
    bool counts_wanted;       /* so that the traces say why there are none */
} EngineOptions;

typedef struct Engine Engine;

/* An engine for a static command, which begins to sample when the command's process passes
 * engine_pre_exec_hook. It leaves to the agent the processes that load it. NULL if we are a rank that is not
 * to be recorded. */
Engine *engine_for_command(const EngineOptions *options);
const PreExecHook *engine_pre_exec_hook(Engine *engine); /* NULL for NULL */

/* Begins to sample the threads that the process PID has, and the threads and processes that it will start.
 * The caller keeps to the window. */
Engine *engine_attach(const EngineOptions *options, pid_t pid, GError **error);

/* Completes the traces, warns in MANIFEST of what could not be seen, and returns the CPU time that was. */
int64_t engine_finish(Engine *engine, Manifest *manifest);

void engine_free(Engine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)

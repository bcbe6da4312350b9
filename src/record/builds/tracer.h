/* Follows the processes of known tools with ptrace, and hands all others over to the poller. */
#pragma once

#include "record/builds/process_table.h"

typedef struct Tracer Tracer;

Tracer *tracer_new(ProcessTable *table);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Takes hold of our child PID, and so of all that it will start. Returns 0, or the errno of a refusal. */
int tracer_seize(pid_t pid);

/* Returns when that child has executed its command or has died, and leaves the event to be waited for. */
void tracer_await_exec(pid_t pid);

/* Deals with a stop of TASK, which waitid has reported as CODE with WNOWAIT, and lets the task go on. */
void tracer_serve(Tracer *tracer, pid_t task, int code);

/* Call it after each poll. It takes hold of the build tools that the poller has found. */
void tracer_tick(Tracer *tracer);

/* Whether TASK is traced by us or is our child, even if the tracer has yet to meet it. */
bool tracer_traces(pid_t task);

/* Call it for every task that has died. */
void tracer_forget(Tracer *tracer, pid_t task);

/* Stops every task, so that tracer_serve lets it go for good. That is done when tracer_holds_tasks says so.
 */
void tracer_leave(Tracer *tracer);
bool tracer_holds_tasks(const Tracer *tracer);

/* After a crash: lets go of the tasks whose stops waitid would not report. Async-signal-safe. */
void tracer_abandon(const Tracer *tracer);

/* Independent jobs on the cores that the process may use. */
#pragma once

#include <glib.h>

#include "base/progress.h"

/* Does the job with that INDEX. Called on any thread. */
typedef void ParallelJob(int index, void *context);

/* How many jobs run at once, at most. */
int parallel_width(void);

/* Begins the jobs from 0 up to COUNT in that order, and returns when all are done. PROGRESS may be NULL. */
void parallel_run(ParallelJob *job, int count, void *context, Progress *progress, const char *stage);

/* As g_thread_try_new, but a handler can still run when the thread's stack overflows. GLib makes it overflow
 * when it lacks the memory to say that it lacks memory. */
GThread *parallel_start_thread(const char *name, GThreadFunc body, void *data, GError **error);

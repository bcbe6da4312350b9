/* Records one command, from an empty directory to raw traces and a finished manifest. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "record/manifest.h"
#include "record/plans/server.h"

typedef struct {
    bool wanted;                  /* so that floating-point operations are counted */
    const PlanAudience *audience; /* or NULL */
} Planning;

/* Runs the command of MANIFEST under the agent, and fills in the rest of MANIFEST. OUTPUT is the experiment's
 * directory, or NULL for a fresh one named after the application; with REPLACE it may hold an experiment.
 *
 * Returns the directory once the command has ended, however it ended. On failure the command never ran, and
 * nothing on disk has changed; the error is a CHILD_ERROR if the fault is the command's. */
char *record_run(Manifest *manifest, const char *output, bool replace, Planning planning, GError **error);

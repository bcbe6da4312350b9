/* Claims a directory for a new experiment, in a way that can be undone.
 *
 * Until experiment_keep, nothing is destroyed: an earlier experiment is only moved aside, and
 * experiment_free puts the file system back as it was. */
#pragma once

#include <glib.h>

#include "format/trace.h"

typedef struct Experiment Experiment;

/* DIRECTORY must be missing or empty; with REPLACE it may also hold an experiment that nothing records
 * into any more. It gets a raw/ with nothing of hotloop's. */
Experiment *experiment_create(const char *directory, bool replace, GError **error);

/* The same for the first free name of PROGRAM.hotloop, PROGRAM.2.hotloop and so on. */
Experiment *experiment_create_fresh(const char *program, GError **error);

/* The directory as the user would name it. */
const char *experiment_directory(const Experiment *experiment);

/* Makes the claim final, and deletes the experiment that this one replaces. Other files there stay.
 * No other hotloop can replace this experiment until this process exits. */
void experiment_keep(Experiment *experiment);

/* Gives that protection to a DIRECTORY that was claimed in another way, as by ranks. */
void experiment_hold(const char *directory);

void experiment_free(Experiment *experiment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Experiment, experiment_free)

/* Whether DIRECTORY/raw holds a trace, or the log of a build, as it may when the manifest is lost. */
bool experiment_has_traces(const char *directory);
bool experiment_has_build_logs(const char *directory);

/* Whether the process whose trace is at PATH is alive, and not killed: the traces look the same. False if it
 * ran on another host. */
bool experiment_trace_is_live(const char *path, const TraceHeader *header);

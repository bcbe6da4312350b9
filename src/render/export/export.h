/* An experiment in the formats of other tools. A run's export holds the threads of its totals, and so no
 * launcher's. The caller checks OUT for errors. */
#pragma once

#include <stdio.h>

#include "model/builds/build_model.h"
#include "model/run/run_model.h"

/* A line for each path of the call tree: its frames, parted by ";", and its own value of the model's
 * metric. Times are in nanoseconds. */
void export_folded(const RunModel *model, FILE *out);

/* pprof's profile.proto, in gzip. It holds every metric, and the model's is the default. */
void export_pprof(const RunModel *model, FILE *out);

/* Traces in Chrome's JSON, which Perfetto reads. */
void export_run_trace(const RunModel *model, FILE *out);
void export_build_trace(const BuildModel *model, FILE *out);

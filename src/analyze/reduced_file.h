/* A reduction on disk, beside its trace. Each rank writes its own, so that whoever merges them need not read
 * the samples of the whole job.
 *
 * The file only saves time: where it is missing, damaged or older than its trace, the trace is read. */
#pragma once

#include "analyze/reduction.h"

#define REDUCED_SUFFIX ".reduced"

/* Reduces the traces in FOLDER, but for those of processes that still run. Together they get SLICES. */
void reduced_files_write(const char *folder, guint slices);

/* The reduction whose FIELDS lie between a file's marks and its checksum; NULL if they are impossible. */
Reduction *reduced_file_decode(Cursor fields, const TraceHeader *header);

/* The whole reduction of the trace whose header is now HEADER. Its histories share SLICES. */
Reduction *reduction_obtain(const char *path, const TraceHeader *header, guint slices, GError **error);

/* Raw records and binaries in, the facts of a run out. */
#pragma once

#include "base/progress.h"
#include "profile/run.h"
#include "record/manifest.h"

/* Analyses DIRECTORY/raw. A trace or a binary that cannot be read is a warning in the result, and the rest is
 * still reported; only an unreadable raw/ is an error. PROGRESS may be NULL. */
Run *analyze_run(const char *directory, const Manifest *manifest, Progress *progress, GError **error);

/* Does what can be done with only the traces in FOLDER, those of one rank, and leaves it there for
 * analyze_run. */
void analyze_rank(const char *folder, int job_size);

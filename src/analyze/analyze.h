/* Raw records and binaries in, the facts of a run or a build out. */
#pragma once

#include "base/progress.h"
#include "profile/build.h"
#include "profile/run.h"
#include "record/manifest.h"

typedef struct {
    const char *directory;
    const Manifest *manifest;
    char *const *source_dirs, *const *debug_dirs; /* searched before the manifest's; each may be NULL */

    /* Whether it is the recording's last step. Only then is raw/ changed: it keeps those binaries, JIT
     * maps and parts of ledgers that a later analysis will need. */
    bool ends_recording;
    Progress *progress; /* or NULL */
} Analysis;

/* A trace, a log or a binary that cannot be read is a warning in the result, and the rest is still reported;
 * only an unreadable raw/ is an error. */
Run *analyze_run(const Analysis *analysis, GError **error);
Build *analyze_build(const Analysis *analysis, GError **error);

/* Does what can be done with only the traces in FOLDER, those of one rank, and leaves it there for
 * analyze_run. */
void analyze_rank(const char *folder, int job_size);

/* Copies the command, how it ended, and the recording's warnings and settings. */
void facts_copy_manifest(Facts *facts, const Manifest *manifest);

/* Copies of the executables and libraries that ran, in case they are rebuilt or removed before the analysis.
 *
 * Whoever first sees a file at risk being loaded copies it to raw/files.loaded/. The analysis that ends the
 * recording moves to raw/files.changed/ the copies that it needed, and deletes the rest. So a run whose files
 * stay as they were leaves none. Everything here is async-signal-safe. */
#pragma once

#include <sys/stat.h>
#include <sys/vfs.h>

#include "format/trace.h"

#define KEPT_FILES_LOADED "files.loaded"
#define KEPT_FILES_CHANGED "files.changed"
#define KEPT_FILE_UNFINISHED ".part"

/* The file's name, a hash of its path, and its build-id or else its size and time. The path counts because a
 * stripped or installed twin has the same build-id. */
typedef struct {
    char text[240];
} KeptName;

KeptName kept_file_name(const TraceModule *module);

/* What one process may still copy. Begin with KEPT_FILE_BUDGET. */
enum { KEPT_FILE_BUDGET = 256 << 20 };

/* Whether MODULE, whose file has STATUS, is likely enough to change to be worth a copy, as seen by USER at
 * the time NOW. If so, *BUDGET pays for it. */
bool kept_file_is_at_risk(const TraceModule *module, const struct stat *status, uid_t user, time_t now,
                          int64_t *budget);

/* Whether a copy leaves most of DISK for the program's output and for the traces. */
bool kept_file_fits(uint64_t size, const struct statfs *disk);

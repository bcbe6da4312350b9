/* Raw logs in, the facts of a build out. */
#pragma once

#include "base/progress.h"
#include "profile/build.h"
#include "record/manifest.h"

/* Analyses the logs in DIRECTORY/raw. One that is damaged or ends early is a warning in the result, and the
 * rest is still reported; only an unreadable raw/ is an error. PROGRESS may be NULL. */
Build *analyze_build(const char *directory, const Manifest *manifest, Progress *progress, GError **error);

/* The logs of TheRock's compiler wrapper, resource_info.py: one file NAME.log a command, of key=value lines.
 */
#pragma once

#include "profile/build.h"

/* Whether DIRECTORY holds such a log, be it damaged. */
bool therock_has_logs(const char *directory);

/* A damaged log is skipped, and named in a warning of the result. It is an error if none is sound. */
Build *therock_read(const char *directory, GError **error);

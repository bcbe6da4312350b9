/* What a command builds, and from what, as its words say. No file is read. */
#pragma once

#include "profile/build.h"

/* Fills in JOB's kind, tool, command, directory, output and source, with strings that FACTS keeps. WORDS end
 * with NULL. Wrappers such as ccache, env and libtool are seen through. DIRECTORY may be NULL, and relative
 * paths then stay so. */
void command_line_describe(Job *job, Facts *facts, const char *const *words, const char *directory);

/* The kind alone. */
JobKind command_line_kind(const char *const *words);

/* Decides which component a job belongs to, and can say why.
 *
 * It looks at what a job builds, never at its command line: an -I flag moves nothing. */
#pragma once

#include "model/builds/build_model.h"

typedef enum {
    BASIS_NONE,
    BASIS_OUTPUT,
    BASIS_SOURCE,
    BASIS_DIRECTORY,
    BASIS_PROJECT,
    BASIS_TARGET,
    BASIS_TOOL,
    BASIS_LABEL,
} Basis;

typedef struct {
    const char *component;     /* lasts as long as the grouper */
    Basis basis;               /* which fact about the job decided */
    const char *evidence;      /* that fact; NULL with BASIS_NONE */
    const ComponentRule *rule; /* that matched it, or NULL */
} Assignment;

typedef struct Grouper Grouper;

/* Where OPTIONS have neither a grouping nor rules, they get those of the build's settings, which the grouper
 * then owns. */
Grouper *grouper_new(const Build *build, BuildOptions *options);
void grouper_free(Grouper *grouper);

Assignment grouper_assign(Grouper *grouper, const Job *job);

/* What follows the build's source root or build root in PATH, whichever is deeper; NULL if it is in neither.
 */
const char *path_below_roots(const Overview *overview, const char *path);

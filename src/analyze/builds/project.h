/* What the build's own files say of its jobs: their projects and targets, and the roots of its trees. */
#pragma once

#include "profile/build.h"

/* Fills in each job's project and target, and the overview's roots. Files that are gone leave them NULL. */
void projects_assign(Build *build);

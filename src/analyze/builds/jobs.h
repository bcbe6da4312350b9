/* Divides the processes of a build into jobs and build tools. docs/builds.md has the definitions. */
#pragma once

#include "analyze/builds/process_tree.h"

/* Gives BUILD its jobs, their memory over time and the build tools' figures; and each process of TREE its
 * job. */
void jobs_find(Build *build, ProcessTree *tree);

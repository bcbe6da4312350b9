/* Where the process runs: its rank by the launcher's word, and the cores of a host that has no hotloop. */
#pragma once

#include "format/launcher.h"

void host_find_placement(char *const *environment, Placement *placement);

/* Writes HOST.cores into DIRECTORY, unless the host is described there already. Call it after store_open. */
void host_describe_cores(const char *directory);

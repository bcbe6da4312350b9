/* Call paths for the threads of an OpenMP team. */
#pragma once

#include "profile/run.h"

/* Moves what workers do in regions and tasks from under the runtime's thread start to under the calls that
 * opened them. What each thread has of each metric at each leaf stays the same. Needs the functions' kinds
 * and openers; renumbers the stacks, and may add locations. */
void adopt_workers(Run *run);

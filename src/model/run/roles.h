/* Which processes are ranks, and which only launch them. */
#pragma once

#include "model/run/frames.h"

/* Sets the role and the rank of each of PROCESSES.
 *
 * A rank is a process that MPI gave a rank; or, where it could not be asked, one that has a rank variable and
 * holds an MPI library. Children inherit those two, so of nested ones only the outermost is a rank. Launchers
 * are MPI's daemons, and the ancestors of ranks that do no work of their own.
 *
 * The ranks of a spawned world are numbered after all others, as if the worlds had been merged. */
void roles_assign(const Frames *frames, ProcessModel *processes);

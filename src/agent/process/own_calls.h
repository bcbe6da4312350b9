/* System calls that a program makes by instructions of its own, where the agent cannot step in. */
#pragma once

#include "agent/loader/modules.h"

/* Searches the file of MODULE, and stops whatever of the agent would make those calls fatal. That reads all
 * its code, so it is for the executable, and for a library in which the planner has found a system call. Call
 * once sampling has started, and for the executable once the whole agent has. */
void own_calls_inspect(const Module *module);

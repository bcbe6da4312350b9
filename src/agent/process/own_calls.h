/* System calls that a program makes by instructions of its own, where the agent cannot step in. */
#pragma once

#include "agent/loader/modules.h"

/* Searches the files of the modules from FIRST on, once each, and stops whatever of the agent would make
 * those calls fatal. Call once the whole agent has started. */
void own_calls_inspect(const Module *first);

/* That reads all of a file's code, which is needless where the planner has found no such call. */
void own_calls_rule_out(const Module *module);

/* System calls that a program makes by instructions of its own, where the agent cannot step in. */
#pragma once

#include "agent/loader/modules.h"

/* Each module's file is searched for them once, unless the planner has found that it has none. */
void own_calls_rule_out(const Module *module);

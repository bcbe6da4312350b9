/* What keeps a whole process from being counted. Each function gives the reason, for people, or NULL. */
#pragma once

#include "agent/modules.h"

/* In the state of the process. Ask before each round of patching: a program may confine itself as it runs. */
const char *why_ineligible_in_process(void);

/* In having MODULE loaded. */
const char *why_ineligible_in_module(const Module *module);

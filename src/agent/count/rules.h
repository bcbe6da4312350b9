/* The unwind rules that plans bring for code without unwind data. */
#pragma once

#include "agent/loader/modules.h"
#include "unwind/unwind.h"

/* Keeps the rules of the plan in PLAN_FILE for MODULE. Returns false if the plan has no patches, and so
 * nothing else to give. For one thread at a time. */
bool rules_adopt(const Module *module, int plan_file);

/* The rule for an ADDRESS in this process. Async-signal-safe, and takes no lock. */
UnwindRule rules_find(const Module *module, uint64_t address);

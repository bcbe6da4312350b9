/* The counters of this process's threads: a block for each, in a file, so that they outlive a kill. */
#pragma once

#include "agent/loader/modules.h"
#include "format/plan.h"

/* Gives the calling thread, the only one, its block. Returns NULL, or why nothing may be patched. */
const char *counters_start(void);

/* Makes room in every thread's block, present and future, for the counters of PLAN in MODULE, and says so in
 * the trace. Returns their offset, which is the plan's own if that is free; or 0, with a reason. A module
 * that is loaded again gets its old counters. */
uint64_t counters_reserve(const Module *module, const PlanHeader *plan, const char **reason);

/* Says in the trace that MODULE, or the whole process if that is NULL, is not counted. REASON is copied. */
void counters_note_refusal(const Module *module, const char *reason);

/* The word at PLAN_SPILL of the calling thread; NULL if this process does not count. */
uint64_t *counters_spill(void);

/* With 1, a signal's handler has interrupted a copy. With -1, the copy goes on from the same place: until
 * then, more has entered its block than has left it, and the counts are not exact. Async-signal-safe. */
void counters_note_interruption(int change);

/* In a forked child, before any code of the program: starts again from zero. */
void counters_after_fork(void);

/* Before an exit, which IS_LAST, or an exec: copies the counts into the trace. Only the exit removes their
 * file, for an exec may fail, and counters_resume must then follow. */
void counters_save(bool is_last);
void counters_resume(void);

/* At the exit or exec of a child without a trace. If it was forked behind libc's back, it has counted in its
 * parent's block, and here marks the parent's counts as inexact. */
void counters_note_untraced_child(void);

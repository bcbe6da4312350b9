/* The counting copies that are mapped in this process. */
#pragma once

#include "agent/loader/modules.h"
#include "format/plan.h"

/* Call once, after counters_start. */
void copies_start(void);

/* Applies the plan in PLAN_FILE to MODULE, none of whose code is running; or notes why not. */
void copies_add(const Module *module, int plan_file);

void copies_forget_unloaded(void);

/* Takes every patch back, for good, and notes the REASON. */
void copies_give_up(const char *reason);

/* The same for each module whose copies depend on the bytes from START up to END, which are about to change.
 */
void copies_withdraw_from(uint64_t start, uint64_t end);

/* Takes the patches out of whatever the program has copied into SIZE bytes of its own CODE, from where they
 * would lead astray. If there are any, CODE is left writable. */
void copies_mend_duplicates(uint8_t *code, size_t size);

/* Or counting has never begun. */
bool copies_are_given_up(void);

void copies_after_fork(void);

/* These are async-signal-safe, and take no lock. */

/* Whether ADDRESS is in a copy. If so, gives the original's address in this process, and the state. */
bool copies_original(uint64_t address, uint64_t *original, PlaceState *state);

/* Whether ADDRESS is in a copy whose module has its own code back. */
bool copies_is_abandoned(uint64_t address);

/* Where to resume a thread that wants to run the instruction at ORIGINAL, which a patch may have covered: in
 * a copy if there is one, else ORIGINAL itself. The thread was interrupted at FROM. Slow. */
uint64_t copies_resume_at(uint64_t original, uint64_t from);

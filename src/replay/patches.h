/* Changes to the guest's code: the stop that ends a timed run, and the variants. None moves an instruction.
 */
#pragma once

#include "replay/guest.h"

/* Ends a run at the Nth execution of an operation. */
typedef struct {
    int operation;
    int counter;         /* the register that counts, or -1 */
    uint32_t *in_memory; /* or else the word that does */
    double cycles;       /* that it may add to each pass */
} Stop;

/* Places the stop that disturbs WINDOW least, among those that it passes at least PASSES times. */
bool patch_stop(const Trace *trace, Window window, int passes, Stop *stop);

/* These come before the stop. They return false for an instruction that has no such variant. */
bool patch_unchain(const Operation *operation);  /* its result no longer waits for its registers */
bool patch_undivide(const Operation *operation); /* it takes no longer than a multiplication */

void patches_undo(void);

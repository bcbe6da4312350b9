/* The stack that samples are taken on, kept out of the program's sight and way. */
#pragma once

#include "agent/sampling/signals.h"

/* What the agent knows of one thread's stacks. */
typedef struct {
    stack_t ordinary, ours;
    stack_t unused;       /* the program's, when that is too small to take a sample; else of size 0 */
    uint64_t interrupted; /* a hash of the registers that the last handler on the program's stack left */
} SignalStacks;

/* Call before the first thread enters, and in each forked child. */
void signal_stacks_start(void);

/* Lets the calling thread take the signal, on STACKS->ours unless the program has an alternate stack. */
void signal_stacks_enter_thread(SignalStacks *stacks, stack_t ordinary);
void signal_stacks_leave_thread(void);

/* Whether the sampling signal was held back by a handler of the program, so that CONTEXT is not where the
 * time went. */
bool signal_stacks_delayed(SignalStacks *stacks, const ucontext_t *context);

/* Nothing in a signal says whether it went to one process or to its whole group. So an idle process, the
 * witness, sits in our group with every signal blocked, and tells on request whether it got one too. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;  /* 0 if there is none */
    int socket; /* it ends when this is closed */
} Witness;

Witness witness_start(void);

/* Whether the sender of SIGNAL sent it to the witness too. Each copy counts once. Async-signal-safe. */
bool witness_saw(const Witness *witness, const siginfo_t *signal);

/* Ends and reaps it, if there is one. */
void witness_stop(Witness *witness);

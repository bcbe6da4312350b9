/* Follows the processes that are not traced, by reading /proc again and again. */
#pragma once

#include "record/build/census.h"
#include "record/child.h"

typedef struct Poller Poller;

Poller *poller_new(Census *census, const Child *child);
void poller_free(Poller *poller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Poller, poller_free)

/* Tells the census which of its polled processes have ended, executed something or started another. */
void poller_poll(Poller *poller);

/* Whether PROCESS or a child of it is polled. */
bool poller_concerns(const Process *process);

/* The entry of PID, made if it is an orphan that fell to us as a subreaper; or NULL. */
Process *poller_adopt(Poller *poller, pid_t pid);

/* Follows the processes that are not traced, by reading /proc again and again. */
#pragma once

#include "record/builds/process_table.h"

typedef struct Poller Poller;

/* An orphan belongs to the build if its environment has VARIABLE with that VALUE. */
Poller *poller_new(ProcessTable *table, const char *variable, const char *value);
void poller_free(Poller *poller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Poller, poller_free)

/* Tells the process table which of its polled processes have ended, executed something or started another. */
void poller_poll(Poller *poller);

/* Whether PROCESS or a child of it is polled. */
bool poller_concerns(const Process *process);

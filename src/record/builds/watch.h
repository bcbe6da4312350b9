/* Runs a command, and logs every process of it: by tracing where that is harmless and allowed, else by
 * polling. */
#pragma once

#include "record/builds/journal.h"
#include "record/builds/record.h"
#include "record/child.h"

typedef struct Watch Watch;

/* Fails as child_start does. AUDIENCE may be NULL. */
Watch *watch_start(char *const *command, Journal *journal, const BuildAudience *audience, GError **error);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/* The errno with which ptrace was refused, or 0. */
int watch_refusal(const Watch *watch);

/* Whether the command started processes while it was not traced. */
bool watch_polled_jobs(const Watch *watch);

/* Returns when the command has ended. What it leaves behind runs on, untraced. */
ChildEnd watch_follow(Watch *watch);

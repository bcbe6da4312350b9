/* Records one command of a build that nothing watches as a whole, into an experiment that all its commands
 * share. Such an experiment never ends: each command appends its records with one write, when it has ended.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAUNCH_OUTPUT_VARIABLE "HOTLOOP_OUTPUT"

/* Set for a command whose cost something above it records already. */
#define LAUNCH_OBSERVED_VARIABLE "HOTLOOP_OBSERVED"

typedef struct Launch Launch;

/* Creates the experiment if DIRECTORY is missing or empty. Any number of processes may do so at once. Fails
 * if it holds anything but an experiment of launched commands. */
Launch *launch_new(const char *directory, char *const *command, GError **error);
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

/* Forks, and returns true in the parent. Whoever gets false executes the command: the child, or the caller
 * itself if there can be none. */
bool launch_fork(Launch *launch);

/* Passes signals on to the command until it ends, and returns its status as wait gives it. ERROR is set if it
 * could not be recorded. All signals stay blocked. */
int launch_wait(Launch *launch, GError **error);

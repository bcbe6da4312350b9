/* Watches what a process and its descendants wait for, and logs that beside their traces. It only reads /proc
 * and their stacks: no call of theirs is ever interrupted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct Watcher Watcher;

/* Starts a thread, which takes no signal. It is no process, because Yama lets only ancestors look.
 * ROOT_IS_OLD if it ran before the recording began. */
Watcher *watcher_start(pid_t root, bool root_is_old, const char *raw, GError **error);

/* Stops it, and finishes the logs. */
void watcher_free(Watcher *watcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watcher, watcher_free)

/* The signals of a hotloop that stands in for a command. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

/* Whether a terminal sent SIGNAL to a whole process group. Of a hangup it tells only the session's leader. */
bool signal_is_from_keyboard(const siginfo_t *signal);

/* Whether SIGNAL tells of hotloop itself: of its children, its writes or its own CPU time. */
bool signal_is_ours(const siginfo_t *signal);

/* As g_thread_try_new, but the thread takes no signal, so that all wait for the caller. */
GThread *signals_start_deaf_thread(const char *name, GThreadFunc body, void *data, GError **error);

/* From now on a write to a closed pipe or past the limit on file size only fails, and a crash of any thread,
 * as when memory runs out, calls ON_CRASH in a signal handler. That must not return. */
void signals_guard(void (*on_crash)(int number));

/* Under the guard, the calling thread from now on reads zeros where a file that it has mapped was cut short,
 * as `cp` does to a program that it replaces. */
void signals_forgive_truncation(void);

/* Undoes signals_guard, in a child that is about to execute the command. */
void signals_unguard(void);

/* Takes out of SET the signals of a crash, which the guard must hear. */
void signals_leave_out_crashes(sigset_t *set);

/* Such a signal may also come from another process. The guard then keeps it for this function, and wakes the
 * first thread with a SIGCHLD. */
bool signals_take_kept(siginfo_t *signal);

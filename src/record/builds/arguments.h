/* A process's arguments as the build log keeps them: response files expanded, and secrets masked. */
#pragma once

#include <glib.h>

enum { RESPONSE_MAX_DEPTH = 16, RESPONSE_MAX_FILES = 1000, RESPONSE_MAX_BYTES = 16 << 20 }; /* a command */

/* ARGUMENTS are SIZE bytes as in /proc/PID/cmdline: each ends with a NUL, though the last need not. In the
 * result each does. Call it as the process starts, since a build deletes its response files.
 *
 * An @FILE, relative to DIRECTORY, is read as gcc reads it. It stays as it is if it is no regular text file,
 * lies past the limits above, or belongs to a program for which it means data to send, such as curl. */
GString *arguments_for_log(const char *arguments, size_t size, const char *directory);

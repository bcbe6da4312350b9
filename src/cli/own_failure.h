/* Shared with the archive's starter, which has no GLib. */
#pragma once

/* As env(1) and timeout(1) have it: out of the way of the command's own statuses. */
enum { EXIT_OWN_FAILURE = 125 };

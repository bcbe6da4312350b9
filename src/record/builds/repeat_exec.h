/* The kernel decides on privileges during exec, before a tracer hears of it. So it is too late to let a
 * set-uid program go: it has to be executed again. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Makes PID, which stands at the event of its exec, execute PATH with the same environment and the same
 * ARGUMENT_COUNT arguments as soon as it is let go. */
void repeat_exec(pid_t pid, const char *path, size_t argument_count);

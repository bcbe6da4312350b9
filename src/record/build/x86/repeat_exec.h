/* The kernel decides on privileges during exec, before a tracer hears of it. So it is too late to let a
 * set-uid program go: it has to be executed again. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes PID, which stands at the event of its exec, execute PATH with the same arguments and environment as
 * soon as it goes on. On false, nothing has changed. */
bool repeat_exec(pid_t pid, const char *path);

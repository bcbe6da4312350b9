/* The system call at whose entry or exit a traced task stands. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <sys/user.h>

#include "arch/host.h"

enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80, CODE_SEGMENT_64_BIT = 0x33 };

typedef struct {
    pid_t task;
    bool is_entry;
    struct user_regs_struct registers;
} SystemCall;

bool system_call_read(pid_t task, SystemCall *call);

/* If TASK stands at an entry, puts the call off until it has been back in its own code. Detaching wakes a
 * task as a signal does, which would interrupt a call that it is in. */
void system_call_postpone(pid_t task);

/* Whether the call that is being entered could tell a traced process from another. Sets SUBJECT to the task
 * that it is about, or to 0. */
bool system_call_reveals_tracer(const SystemCall *call, pid_t *subject);

bool system_call_is_wait(const SystemCall *call);

/* At the entry of a wait: has the kernel give the status and the usage, even if the caller wants neither. */
void system_call_enter_wait(SystemCall *call);

/* At its exit: undoes that. Returns the child that has ended, or 0. */
pid_t system_call_leave_wait(SystemCall *call, int *status, struct rusage *usage);

/* The kernel decides on privileges during exec, before a tracer hears of it. So it is too late to let a
 * set-uid program go: it has to be executed again. */

/* Makes PID, which stands at the event of its exec, execute PATH with the same environment and the same
 * ARGUMENT_COUNT arguments as soon as it is let go. */
void repeat_exec(pid_t pid, const char *path, size_t argument_count);

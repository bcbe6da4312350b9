/* What a thread that is blocked in a system call waits for. */
#pragma once

#include "format/trace.h"

enum { SYSCALL_ARGUMENTS = 6 };

SeenState syscall_awaits(long number, const uint64_t arguments[SYSCALL_ARGUMENTS]);

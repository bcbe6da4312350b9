/* The seccomp filter of a sandbox, and the one place from which that lets a system call pass. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

/* From now on, any system call but a few by CONFINED raises SIGSYS. */
bool confine(void);

/* Returns minus the error's number, and needs no thread-local storage. */
#define CONFINED(name, ...) confined_call(SYS_##name, (const long[6]){__VA_ARGS__})
long confined_call(long number, const long arguments[6]);

/* A private mapping at ADDRESS, if nothing is there: of FILE, or of zeros if that is -1 and it is writable.
 */
bool confined_map(uint64_t address, uint64_t size, int protection, int file, uint64_t offset);

int64_t confined_clock_ns(clockid_t clock);

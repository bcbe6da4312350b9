/* What the agent uses in place of libc: memory, clocks, small files and a lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

#include "agent/kernel.h"

/* Marks a function that takes the place of the program's function of the same name. */
#define INTERPOSED __attribute__((visibility("default")))

/* The function that an interposed one stands before. system_find_originals looks up all that the agent names
 * so, and no wrapper need enter the loader later, as in a signal handler. */
#define ORIGINAL(name)                                                            \
    ({                                                                            \
        static Original original __attribute__((section("originals"))) = {#name}; \
        (__typeof__(name) *)system_original(&original);                           \
    })

typedef struct {
    const char *name;
    void *function;
} Original;

void *system_original(Original *original);
void system_find_originals(void);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zeroed pages, or NULL. */
void *system_allocate(size_t size);

/* The vDSO's functions, which spare the next two a system call. Either may be NULL. */
void system_use_vdso(void *read_clock, void *read_cpu);

unsigned system_current_cpu(void);

/* 0 if the clock cannot be read. */
uint64_t system_clock_ns(clockid_t clock);

typedef enum { CLOCK_ALL_TICKS, CLOCK_USER_TICKS, CLOCK_EXACT } ThreadClock;

/* The CPU time of a thread of this process; TID 0 is the caller. */
static inline clockid_t system_thread_clock(uint32_t tid, ThreadClock kind)
{
    return (clockid_t)(~tid << 3 | 4 | kind);
}

static inline uint64_t system_thread_clock_us(uint32_t tid, ThreadClock kind)
{
    return system_clock_ns(system_thread_clock(tid, kind)) / 1000;
}

/* Reads up to SIZE bytes of a file, from OFFSET. Returns how many: 0 on failure. */
size_t system_read_part(const char *path, uint64_t offset, char *buffer, size_t size);

/* Reads the start of a file into BUFFER, ends it with a NUL, and returns its length: 0 on failure. */
size_t system_read_file(const char *path, char *buffer, size_t size);

/* Moves a descriptor that the agent keeps out of the way of a program that expects the lowest free number, or
 * names small ones itself: into the last quarter of those below the limit and below SYSTEM_DESCRIPTORS_END.
 */
enum { SYSTEM_DESCRIPTORS_END = 4096 };
long system_move_descriptor(long descriptor);

/* The soft limit. */
uint64_t system_limit(int resource);

/* What libc would return for the RESULT of a system call. Sets errno as it would. */
long system_libc_result(long result);

/* Whether the 8 bytes at ADDRESS can be read now. It costs a system call. */
bool system_is_readable(uint64_t address);

/* Blocks every signal in this thread, and returns the mask to give to system_restore_signals. */
KernelSignalSet system_block_signals(void);
void system_restore_signals(KernelSignalSet mask);

/* All zeros is unlocked. Its holder has every signal blocked, so no handler, ours or the program's, can meet
 * a lock that its own thread holds. The sampling handler waits for none. */
typedef struct {
    int state;
    KernelSignalSet holder_mask;
} Lock;

void lock_acquire(Lock *lock);
bool lock_try(Lock *lock); /* never waits, so the handler may */
void lock_release(Lock *lock);

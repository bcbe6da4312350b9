/* The kernel's side of sampling from outside: a ring for each CPU, and the events that write to them. */
#pragma once

#include "record/perf/ring.h"

typedef struct Events Events;

typedef struct {
    uint32_t period_us;
    int cpus;         /* one more than the highest number */
    bool sees_kernel; /* else a sample that falls in the kernel is dropped */
} EventsFacts;

/* Makes the rings, as large as the limit on locked memory allows. An error names the setting in the way. */
Events *events_new(uint32_t period_us, GError **error);
void events_free(Events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_free)

EventsFacts events_facts(const Events *events);

/* Samples the thread TID and all that it will start: at once, or AT_EXEC. That it has ended is no failure.
 * Raises this process's limit on descriptors if need be. */
bool events_follow(Events *events, pid_t tid, bool at_exec, GError **error);

/* Returns when a ring is filling up, or after TIMEOUT_MS; or, with false, once the descriptor STOP can be
 * read. */
bool events_wait(Events *events, int stop, int timeout_ms);

/* Gives TAKE the records of all CPUs up to UNTIL_NS, in order of time. */
void events_read(Events *events, uint64_t until_ns, void (*take)(const RingRecord *entry, void *data),
                 void *data);

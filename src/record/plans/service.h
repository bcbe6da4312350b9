/* What the plan server does in its own process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Is told, in the server's process, of the file that the command waits for and of how many were planned
 * before it; FILE is NULL when the wait is over. Short waits are not told. SHOW must not block. */
typedef struct {
    void (*show)(const char *file, int planned, void *data);
    void *data;
} PlanAudience;

typedef struct {
    pid_t pid;
    int64_t ns;
} PlanWait;

enum { MOST_PLAN_WAITS = 64 };

typedef struct {
    PlanWait longest[MOST_PLAN_WAITS]; /* by process; a pid of 0 marks an unused place */
    int planned;                       /* files that were not in the cache */
    int64_t waited_ns;                 /* during which some process waited for one of them */
} PlanEffort;

/* Serves whoever connects to LISTENER, until CONTROL is readable; then sends its PlanEffort there. */
void service_run(int listener, int control, const char *raw, const PlanAudience *audience);

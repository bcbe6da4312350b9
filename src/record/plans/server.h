/* Answers the agents' requests for plans, as format/plan.h describes them, while a command runs.
 *
 * The server is a process of its own, outside the command's process group and deaf to signals. It ends, and
 * removes its socket, when hotloop does, however that comes about. */
#pragma once

#include <glib.h>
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

typedef struct PlanServer PlanServer;

/* Call it from the only thread. RAW, the experiment's, gets the ledgers. AUDIENCE may be NULL. */
PlanServer *plan_server_start(const char *raw, const PlanAudience *audience, GError **error);

const char *plan_server_socket(const PlanServer *server);

/* Ends the service. */
PlanEffort plan_server_finish(PlanServer *server);

void plan_server_free(PlanServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlanServer, plan_server_free)

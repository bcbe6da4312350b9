/* Answers the agents' requests for plans, as format/plan.h describes them, while a command runs.
 *
 * The server is a process of its own, outside the command's process group and deaf to signals. It ends, and
 * removes its socket, when hotloop does, however that comes about. */
#pragma once

#include <glib.h>

#include "record/plans/service.h"

typedef struct PlanServer PlanServer;

/* Call it from the only thread. RAW, the experiment's, gets the ledgers. AUDIENCE may be NULL. */
PlanServer *plan_server_start(const char *raw, const PlanAudience *audience, GError **error);

const char *plan_server_socket(const PlanServer *server);

/* Ends the service. */
PlanEffort plan_server_finish(PlanServer *server);

void plan_server_free(PlanServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlanServer, plan_server_free)

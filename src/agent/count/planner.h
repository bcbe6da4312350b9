/* Requests to the planner, which lives in the `hotloop run` above this process. See format/plan.h. */
#pragma once

#include "format/plan.h"

/* Sends the ELF file at PATH to the planner at SOCKET_PATH. Returns the connection on which the answer will
 * come, or minus an error number. */
int planner_send(const char *socket_path, const char *path);

/* Whether that error may pass once other requests have been answered. */
bool planner_is_crowded(int error);

/* Waits for the answer, with the program's signals as they are, and closes CONNECTION. Returns the descriptor
 * of the plan if one was granted, else -1. */
int planner_receive(const char *socket_path, int connection, PlanAnswer *answer);

/* A planner that has once been absent or silent is never asked again. */
bool planner_has_failed(void);

/* Whether it has failed from the first attempt to connect. */
bool planner_found_nobody(void);

#define PLANNER_FAILURE "the planner did not answer"
#define PLANNER_CROWDED "too many open files"

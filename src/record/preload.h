/* How the agent gets into a command: where it is, and the environment that loads it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define AGENT_NAME "libhotloop-agent.so"

/* Whether LD_PRELOAD can hold PATH. */
bool preload_accepts(const char *path);

/* A path to the agent that LD_PRELOAD can hold. The agent is looked for relative to the running program. */
char *preload_find_agent(GError **error);

/* ENVIRONMENT, which it takes over, changed so that every process loads AGENT and records into RAW. */
char **preload_environment(char **environment, const char *agent, const char *raw);

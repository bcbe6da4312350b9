/* Of Open MPI's other ways, -x would mean rewriting the command, which may be a script; and mca_base_env_list
 * makes mpirun fail if the user gives -x. */
#include "record/remote.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "format/trace.h"

/* Version 5 takes the first for the second unless both are set, and has no orted. */
static const struct {
    const char *variable, *daemon;
} launch_agents[] = {
    {"OMPI_MCA_orte_launch_agent", "orted"},
    {"PRTE_MCA_prte_launch_agent", "prted"},
};

static bool is_ours(const char *entry)
{
    return g_str_has_prefix(entry, "LD_PRELOAD=") || g_str_has_prefix(entry, "HOTLOOP_");
}

/* The daemon's command is split at spaces, and may or may not pass through a shell, so no quoting is safe. */
static bool needs_quoting(const char *word)
{
    for (; *word; word++)
        if (!g_ascii_isalnum(*word) && !strchr("_-+=.,:/@%", *word) && (unsigned char)*word < 0x80)
            return true;
    return false;
}

/* "env NAME=VALUE…", or NULL. */
static char *env_command(char **environment)
{
    g_autoptr(GString) command = g_string_new("env");

    for (char **entry = environment; *entry; entry++) {
        if (!is_ours(*entry))
            continue;
        if (needs_quoting(*entry))
            return NULL;
        g_string_append_printf(command, " %s", *entry);
    }
    return g_strdup(command->str);
}

/* One that an outer hotloop set is not the user's. */
static bool user_has_launch_agent(char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launch_agents); i++) {
        const char *command = g_environ_getenv(environment, launch_agents[i].variable);

        if (command && !strstr(command, " " TRACE_DIRECTORY_VARIABLE "="))
            return true;
    }
    return false;
}

char **remote_environment(char **environment)
{
    g_autofree char *env = user_has_launch_agent(environment) ? NULL : env_command(environment);

    for (size_t i = 0; env && i < G_N_ELEMENTS(launch_agents); i++) {
        g_autofree char *command = g_strjoin(" ", env, launch_agents[i].daemon, NULL);

        environment = g_environ_setenv(environment, launch_agents[i].variable, command, true);
    }
    return environment;
}

/* Finds the agent, and puts it in front of the user's own preloads. */
#include "record/preload.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/cache_directory.h"
#include "base/error.h"
#include "format/trace.h"
#include "record/installation.h"

/* The loader splits LD_PRELOAD at these, and has no way to escape them. */
#define SEPARATORS " :"

bool preload_accepts(const char *path)
{
    return g_path_is_absolute(path) && !strpbrk(path, SEPARATORS "$"); /* it expands $LIB and the like */
}

/* The link stays, since a daemon of the command may start programs after hotloop has ended. */
static char *link_agent(const char *agent, const char *parent)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, agent, -1);
    g_autofree char *link = g_strdup_printf("%s/%.16s-" AGENT_NAME, parent, digest);

    if (!preload_accepts(link) || !make_private_folder(parent) || (symlink(agent, link) && errno != EEXIST))
        return NULL;
    return g_steal_pointer(&link);
}

char *preload_find_agent(GError **error)
{
    g_autofree char *agent = installation_find(AGENT_NAME, "the agent", error);

    if (!agent || preload_accepts(agent))
        return g_steal_pointer(&agent);

    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "hotloop", NULL);
    g_autofree char *temporary = g_strdup_printf("/tmp/hotloop-%u", geteuid());
    char *link = link_agent(agent, cache);

    if (!link)
        link = link_agent(agent, temporary);
    if (!link)
        fail(error,
             "cannot preload %s: LD_PRELOAD cannot hold its path, and no link to it can be made in %s or %s\n"
             "install hotloop under a path without spaces, colons or dollar signs",
             agent, cache, temporary);
    return link;
}

static char *preload_list(const char *agent, const char *inherited)
{
    GString *list = g_string_new(agent);
    g_auto(GStrv) libraries = g_strsplit_set(inherited ? inherited : "", SEPARATORS, -1);

    /* Under another hotloop, two agents would fight over one signal. */
    for (char **library = libraries; *library; library++)
        if (**library && !g_str_has_suffix(*library, AGENT_NAME))
            g_string_append_printf(list, ":%s", *library);
    return g_string_free(list, false);
}

char **preload_environment(char **environment, const char *agent, const char *raw)
{
    g_autofree char *preloads = preload_list(agent, g_environ_getenv(environment, "LD_PRELOAD"));

    /* AddressSanitizer refuses to start unless it is the first library. The agent hides no allocator from it.
     */
    g_autofree char *asan =
        g_strjoin(":", "verify_asan_link_order=0", g_environ_getenv(environment, "ASAN_OPTIONS"), NULL);

    environment = g_environ_setenv(environment, "LD_PRELOAD", preloads, true);
    environment = g_environ_setenv(environment, "ASAN_OPTIONS", asan, true);
    return g_environ_setenv(environment, TRACE_DIRECTORY_VARIABLE, raw, true);
}

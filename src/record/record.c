/* The steps of a recording, in order. Once the command runs, nothing is an error any more. */
#include "record/record.h"

#include "machine/topology.h"
#include "record/preload.h"
#include "record/program.h"
#include "record/recording.h"

static void describe_start(Manifest *manifest, const char *raw)
{
    g_autoptr(GError) error = NULL;

    recording_describe_start(manifest);
    program_check_preload(manifest->command[0], manifest); /* the agent itself notes what later execs lose */
    if (!topology_save(raw, &error))
        manifest_warn(manifest, "no-topology", NULL, "%s", error->message);
}

char *record_run(Manifest *manifest, const char *output, bool replace, GError **error)
{
    g_autofree char *agent = preload_find_agent(error);
    g_autoptr(Experiment) experiment =
        agent ? recording_claim(program_find_application(manifest->command), output, replace, error) : NULL;

    if (!experiment)
        return NULL;

    const char *directory = experiment_directory(experiment);
    g_autofree char *raw = recording_raw(directory);
    g_auto(GStrv) environment = preload_environment(g_get_environ(), agent, raw);

    describe_start(manifest, raw);
    if (!manifest_write(manifest, directory, error))
        return NULL;

    g_autoptr(Child) child = child_start(manifest->command, environment, NULL, error);

    if (!child)
        return NULL;
    experiment_keep(experiment);
    recording_describe_end(manifest, directory, child_wait(child));
    return g_strdup(directory);
}

/* The steps of a recording, in order. Once the command runs, nothing is an error any more. */
#include "record/record.h"

#include "machine/topology.h"
#include "record/child.h"
#include "record/experiment.h"
#include "record/preload.h"
#include "record/program.h"

static Experiment *create_experiment(char *const *command, const char *output, bool replace, GError **error)
{
    enum { LONGEST_NAME = 200 }; /* leaves room for the suffix in a file's name */

    if (output)
        return experiment_create(output, replace, error);

    g_autofree char *application = g_path_get_basename(program_find_application(command));
    g_autofree char *name = g_strndup(application, LONGEST_NAME);

    /* The directory must not be hidden, or look like an option. */
    if (*name == '.' || *name == '-' || *name == '/')
        *name = '_';
    return experiment_create_fresh(name, error);
}

static void describe_start(Manifest *manifest, const char *raw)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autoptr(GError) error = NULL;

    manifest->directory = g_get_current_dir();
    manifest->host = g_strdup(g_get_host_name());
    manifest->started = g_date_time_format(now, "%FT%T%:z");
    program_check_preload(manifest->command[0], manifest); /* the agent itself notes what later execs lose */
    if (!topology_save(raw, &error))
        manifest_warn(manifest, "no-topology", NULL, "%s", error->message);
}

static void describe_end(Manifest *manifest, const char *directory, ChildEnd end)
{
    g_autoptr(GError) error = NULL;

    manifest->wall_ns = end.wall_ns;
    manifest->cpu_ns = end.cpu_ns;
    manifest->exit_status = end.exit_status;
    manifest->signal = end.signal;
    if (!manifest_write(manifest, directory, &error))
        manifest_warn(manifest, "unfinished-manifest", NULL, "%s", error->message);
}

/* Every process of the command must find it, whatever its working directory. Symbolic links and ".." stay for
 * the kernel to resolve. */
static char *absolute_raw(const char *directory)
{
    g_autofree char *current = g_path_is_absolute(directory) ? g_strdup("") : g_get_current_dir();

    return g_build_filename(current, directory, EXPERIMENT_RAW, NULL);
}

char *record_run(Manifest *manifest, const char *output, bool replace, GError **error)
{
    g_autofree char *agent = preload_find_agent(error);
    g_autoptr(Experiment) experiment =
        agent ? create_experiment(manifest->command, output, replace, error) : NULL;

    if (!experiment)
        return NULL;

    const char *directory = experiment_directory(experiment);
    g_autofree char *raw = absolute_raw(directory);
    g_auto(GStrv) environment = preload_environment(g_get_environ(), agent, raw);

    describe_start(manifest, raw);
    if (!manifest_write(manifest, directory, error))
        return NULL;

    g_autoptr(Child) child = child_start(manifest->command, environment, error);

    if (!child)
        return NULL;
    experiment_keep(experiment);
    describe_end(manifest, directory, child_wait(child));
    return g_strdup(directory);
}

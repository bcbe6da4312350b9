/* The steps of a build's recording, in order. Once the command runs, nothing is an error any more. */
#include "record/builds/record.h"

#include "record/builds/watch.h"
#include "record/recording.h"

char *record_build(Manifest *manifest, const char *output, bool replace, const BuildAudience *audience,
                   GError **error)
{
    g_autoptr(Experiment) experiment = recording_claim("build", output, replace, error);

    if (!experiment)
        return NULL;

    const char *directory = experiment_directory(experiment);
    g_autofree char *raw = recording_raw(directory);
    g_autoptr(Journal) journal = journal_open(raw, error);

    manifest_describe_start(manifest);
    if (!journal || !manifest_write(manifest, directory, error))
        return NULL;

    g_autoptr(Watch) watch = watch_start(manifest->command, journal, audience, error);

    if (!watch)
        return NULL;
    experiment_keep(experiment);
    if (watch_refusal(watch))
        manifest_warn(manifest, "no-ptrace",
                      "allow ptrace (in a container, with --cap-add=SYS_PTRACE), or use hotloop launch",
                      "the build could not be traced: %s", g_strerror(watch_refusal(watch)));

    ChildEnd end = watch_follow(watch);
    g_autoptr(GError) loss = NULL;

    if (!watch_refusal(watch) && watch_polled_jobs(watch))
        manifest_warn(manifest, "polled-jobs",
                      "to see them all, put `hotloop build --` before the make or ninja that it runs",
                      "%s could not stay traced unnoticed, so it was polled: jobs of under 10 ms may be "
                      "missing, and their CPU time is in (build tools)",
                      manifest->command[0]);
    if (!journal_flush(journal, &loss))
        manifest_warn(manifest, "incomplete-log", "record where there is more room, with -o",
                      "some jobs are missing: %s", loss->message);
    recording_describe_end(manifest, directory, end);
    return g_strdup(directory);
}

/* Gets the facts of a run from whatever its directory still holds. */
#include "cli/results.h"

#include "analyze/analyze.h"
#include "cli/console.h"
#include "record/experiment.h"
#include "render/screen.h"
#include "views/screen_run.h"

bool results_check_rules(const ViewOptions *rules, GError **error)
{
    for (char **glob = rules->libraries; glob && *glob; glob++)
        if (!category_check_library(*glob, error))
            return false;
    for (char **rule = rules->categories; rule && *rule; rule++)
        if (!category_check_rule(*rule, error))
            return false;
    return true;
}

static Run *analyze(const char *directory, const Manifest *manifest, bool quiet, GError **error)
{
    g_auto(ProgressBar) bar = progress_bar_start();

    return analyze_run(directory, manifest, quiet ? NULL : &bar.progress, error);
}

Run *results_analyze(const char *directory, const Manifest *manifest, bool quiet, GError **error)
{
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);
    g_autoptr(GError) problem = NULL;
    Run *run = analyze(directory, manifest, quiet, error);

    if (run && !run_write(run, path, &problem))
        console_complain("%s\nthe report is whole, but the next one will analyse the traces again",
                         problem->message);
    return run;
}

/* A manifest that cannot be read costs only what it held, if the directory has more. A newer hotloop's traces
 * are not ours to analyse, however: we cannot know what its manifest says of them. */
static Run *load_without_manifest(const char *directory, const char *profile, const GError *cause,
                                  GError **error)
{
    const bool is_newer = manifest_version(directory) > MANIFEST_VERSION;
    Run *run = g_file_test(profile, G_FILE_TEST_IS_REGULAR) ? run_read(profile, NULL) : NULL;

    if (!run && (is_newer || !experiment_has_traces(directory))) {
        g_propagate_error(error, g_error_copy(cause));
        return NULL;
    }
    if (is_newer)
        console_complain("%s\nreporting what its " EXPERIMENT_PROFILE " holds", cause->message);
    else
        console_complain("the " EXPERIMENT_MANIFEST " of %s is missing or damaged; reporting without it",
                         directory);
    if (run)
        return run;

    g_autoptr(Manifest) blank = manifest_new("run");

    blank->name = g_strdup(MANIFEST_DEFAULT_NAME);
    blank->command = g_new0(char *, 1);
    return analyze(directory, blank, false, error);
}

Run *results_load(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Manifest) manifest = manifest_read(directory, &problem);

    if (!manifest)
        return load_without_manifest(directory, path, problem, error);

    /* The traces of a run that was not seen to end may still grow, and a stored profile would hide that. */
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return manifest->wall_ns < 0 ? analyze(directory, manifest, false, error)
                                     : results_analyze(directory, manifest, false, error);

    Run *run = run_read(path, &problem);

    if (run)
        return run;
    if (!experiment_has_traces(directory)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    console_complain("%s\nreporting from the raw traces instead, and leaving that file as it is",
                     problem->message);
    return analyze(directory, manifest, false, error);
}

void results_show_screen(const RunView *view, const char *directory, const Terminal *terminal)
{
    g_autoptr(Screen) screen = screen_of_run(view, directory);

    render_screen(screen, terminal);
}

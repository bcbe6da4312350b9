/* Gets the facts of a run from whatever its directory still holds. */
#include "cli/results.h"

#include "analyze/analyze.h"
#include "analyze/source_lines.h"
#include "base/error.h"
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

static void store(const Run *run, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);
    g_autoptr(GError) problem = NULL;

    if (!run_write(run, path, &problem))
        console_complain("%s\nthe report is whole, but the next one will analyse the traces again",
                         problem->message);
}

Run *results_analyze(const char *directory, const Manifest *manifest, bool quiet, GError **error)
{
    Run *run = analyze(directory, manifest, quiet, error);

    if (run)
        store(run, directory);
    return run;
}

/* Puts each of DIRECTORIES before those that were given earlier. */
static void prefer(Facts *facts, const char *name, char **directories)
{
    for (guint i = directories ? g_strv_length(directories) : 0; i-- > 0;)
        facts_set_first(facts, name, directories[i]);
}

void results_look_for_sources(Run *run, const SearchPaths *paths)
{
    prefer(&run->facts, SETTING_SOURCE_DIR, paths->sources);
    source_lines_read(run, run);
}

static int64_t count_samples(const Run *run)
{
    uint64_t samples = 0;

    for (Id id = 0; id < rows_in(run->threads); id++)
        samples += run_thread(run, id)->samples;
    return (int64_t)samples;
}

/* Links may resolve otherwise by now, so the path does not tell a module that has a build-id. */
static bool knows_as_much(const Run *run, const Module *known)
{
    for (Id id = 0; id < rows_in(run->modules); id++) {
        const Module *module = run_module(run, id);

        if (!g_strcmp0(module->build_id, known->build_id) &&
            (known->build_id || g_str_equal(module->path, known->path)) &&
            module->has_symbols >= known->has_symbols && module->has_debug_info >= known->has_debug_info)
            return true;
    }
    return false;
}

static bool check_no_loss(const Run *fresh, const Run *stored, GError **error)
{
    if (count_samples(fresh) < count_samples(stored) || fresh->processes->len < stored->processes->len)
        return fail(error, "some of the raw traces are gone or damaged");
    for (Id id = 0; id < rows_in(stored->modules); id++) {
        const Module *module = run_module(stored, id);

        if (module->has_symbols != NONE && !knows_as_much(fresh, module))
            return fail(error, "%s or its debug file has changed or is gone", module->path);
    }
    return true;
}

/* Replaces *RUN with a new analysis, unless that knows less. */
static bool look_for_debug_files(Run **run, const char *directory, Manifest *manifest,
                                 const SearchPaths *paths, GError **error)
{
    const GArray *settings = (*run)->facts.settings;

    prefer(&(*run)->facts, SETTING_DEBUG_DIR, paths->debug);
    g_ptr_array_set_size(manifest->settings, 0);
    for (guint i = 0; i < settings->len; i++)
        manifest_set(manifest, g_array_index(settings, Setting, i).name,
                     g_array_index(settings, Setting, i).value);

    g_autoptr(Run) fresh = analyze(directory, manifest, false, error);

    if (!fresh || !check_no_loss(fresh, *run, error))
        return false;
    source_lines_read(fresh, *run);
    run_free(*run);
    *run = g_steal_pointer(&fresh);
    return true;
}

/* Takes RUN, the stored profile, and returns it with what PATHS add. */
static Run *improve(Run *run, const char *directory, Manifest *manifest, const SearchPaths *paths)
{
    g_autoptr(GError) problem = NULL;

    if (paths->sources) {
        results_look_for_sources(run, paths);
        store(run, directory);
    }
    if (!paths->debug)
        return run;
    if (look_for_debug_files(&run, directory, manifest, paths, &problem))
        store(run, directory);
    else
        console_complain("--debug-dir has no effect: %s\nreporting the earlier analysis, which knows more",
                         problem->message);
    return run;
}

/* A manifest that cannot be read costs only what it held, if the directory has more. A newer hotloop's traces
 * are not ours to analyse, however: we cannot know what its manifest says of them. */
static Run *load_without_manifest(const char *directory, const char *profile, const GError *cause,
                                  const SearchPaths *paths, GError **error)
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
    if (run && paths->sources)
        results_look_for_sources(run, paths);
    if (run && paths->debug)
        console_complain("--debug-dir has no effect without it");
    if (run)
        return run;

    g_autoptr(Manifest) blank = manifest_new("run");

    blank->name = g_strdup(MANIFEST_DEFAULT_NAME);
    blank->command = g_new0(char *, 1);
    search_paths_record(paths, blank);
    return analyze(directory, blank, false, error);
}

Run *results_load(const char *directory, const SearchPaths *paths, GError **error)
{
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Manifest) manifest = manifest_read(directory, &problem);

    if (!manifest)
        return load_without_manifest(directory, path, problem, paths, error);
    search_paths_record(paths, manifest);

    /* The traces of a run that was not seen to end may still grow, and a stored profile would hide that. */
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return manifest->wall_ns < 0 ? analyze(directory, manifest, false, error)
                                     : results_analyze(directory, manifest, false, error);

    Run *run = run_read(path, &problem);

    if (run)
        return improve(run, directory, manifest, paths);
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

#include "cli/improve.h"

#include "analyze/analyze.h"
#include "analyze/source_lines.h"
#include "base/error.h"
#include "cli/console.h"

void improve_sources(Run *run, const SearchPaths *paths)
{
    settings_prefer(&run->facts.settings, SETTING_SOURCE_DIR, paths->sources);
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

/* What was measured since the recording is in the profile alone. */
static void keep_measurements(Run *fresh, const Run *stored)
{
    if (fresh->hosts->len != stored->hosts->len)
        return;
    for (Id id = 0; id < rows_in(fresh->hosts); id++) {
        run_host(fresh, id)->sp_peak_mflops = run_host(stored, id)->sp_peak_mflops;
        run_host(fresh, id)->dp_peak_mflops = run_host(stored, id)->dp_peak_mflops;
    }
    g_array_unref(fresh->ceilings);
    fresh->ceilings = g_array_ref(stored->ceilings);
}

/* Replaces *RUN with a new analysis, unless that knows less. */
static bool look_for_debug_files(Run **run, const char *directory, const Manifest *manifest,
                                 const SearchPaths *paths, GError **error)
{
    Settings *settings = &(*run)->facts.settings;

    settings_prefer(settings, SETTING_DEBUG_DIR, paths->debug);

    g_autofree const char **sources = settings_values(settings, SETTING_SOURCE_DIR);
    g_autofree const char **debug = settings_values(settings, SETTING_DEBUG_DIR);
    g_auto(ProgressBar) bar = progress_bar_start();
    const Analysis analysis = {directory, manifest, (char **)sources, (char **)debug,
                               .progress = &bar.progress};
    g_autoptr(Run) fresh = analyze_run(&analysis, error);

    if (!fresh || !check_no_loss(fresh, *run, error))
        return false;
    source_lines_read(fresh, *run);
    keep_measurements(fresh, *run);
    run_free(*run);
    *run = g_steal_pointer(&fresh);
    return true;
}

bool improve_run(Run **run, const char *directory, const Manifest *manifest, const SearchPaths *paths)
{
    g_autoptr(GError) problem = NULL;

    if (paths->sources)
        improve_sources(*run, paths);
    if (paths->debug && !manifest)
        console_complain("--debug-dir has no effect without the " EXPERIMENT_MANIFEST);
    else if (paths->debug && !look_for_debug_files(run, directory, manifest, paths, &problem))
        console_complain("--debug-dir has no effect: %s\nreporting the earlier analysis, which knows more",
                         problem->message);
    return paths->sources || (paths->debug && !problem);
}

/* Gets the facts of an experiment from whatever its directory still holds. */
#include "cli/results.h"

#include "analyze/builds/therock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "cli/console.h"
#include "model/run/metric_model.h"
#include "record/gather.h"
#include "record/own_files.h"
#include "render/render.h"

static const Kind *const kinds[] = {&RUN_KIND, &BUILD_KIND};

static char *profile_path(const char *directory)
{
    return own_file_path(directory, EXPERIMENT_PROFILE);
}

static const Kind *recorded_kind(const char *directory)
{
    g_autoptr(Manifest) manifest = manifest_read(directory, NULL);
    g_autofree char *path = profile_path(directory);

    for (size_t i = 0; manifest && i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(manifest->kind, kinds[i]->name))
            return kinds[i];
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i]->has_raw(directory) ||
            (g_file_test(path, G_FILE_TEST_IS_REGULAR) && profile_holds(path, kinds[i]->name)))
            return kinds[i];
    return NULL;
}

/* Whether DIRECTORY is no experiment, but another program's record of a build. Nothing is written there. */
static bool is_import(const char *directory)
{
    return !manifest_version(directory) && !recorded_kind(directory) && therock_has_logs(directory);
}

const Kind *results_kind(const char *directory)
{
    return is_import(directory) ? &BUILD_KIND : recorded_kind(directory);
}

static Facts *analyze(const Results *results, const Manifest *manifest, const Choices *choices,
                      GError **error)
{
    g_auto(ProgressBar) bar = progress_bar_start();
    const Analysis analysis = {results->directory, manifest, choices->paths.sources, choices->paths.debug,
                               .progress = &bar.progress};

    return results->kind->analyze(&analysis, error);
}

static void *store(void *data)
{
    const Results *results = data;
    g_autofree char *path = own_file_path_to_write(results->directory, EXPERIMENT_PROFILE);
    g_autoptr(GError) problem = NULL;

    if (!results->kind->write(results->profile, path, &problem))
        console_complain("%s\nthe report is whole, but the next one will analyse " EXPERIMENT_RAW "/ again",
                         problem->message);
    return NULL;
}

/* Tables only read the profile, so they need not wait for the disk. */
static void start_storing(Results *results)
{
    results->storing = parallel_start_thread("store", store, results, NULL);
    if (!results->storing)
        store(results);
}

void results_await_store(Results *results)
{
    g_clear_pointer(&results->storing, g_thread_join);
}

static bool improve(Results *results, const Manifest *manifest, const Choices *choices)
{
    return results->kind->improve &&
           results->kind->improve(&results->profile, results->directory, manifest, choices);
}

/* A manifest that cannot be read costs only what it held, if the directory has more. A newer hotloop's raw
 * files are not ours to analyse, however: we cannot know what its manifest says of them. */
static void load_without_manifest(Results *results, const GError *cause, const Choices *choices,
                                  GError **error)
{
    const char *directory = results->directory;
    const bool is_newer = manifest_version(directory) > MANIFEST_VERSION;
    g_autofree char *path = profile_path(directory);

    results->profile = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? results->kind->read(path, NULL) : NULL;
    if (!results->profile && (is_newer || !results->kind->has_raw(directory))) {
        g_propagate_error(error, g_error_copy(cause));
        return;
    }
    if (is_newer)
        console_complain("%s\nreporting what its " EXPERIMENT_PROFILE " holds", cause->message);
    else
        console_complain("the " EXPERIMENT_MANIFEST " of %s is missing or damaged; reporting without it",
                         directory);
    if (results->profile) {
        improve(results, NULL, choices);
        return;
    }

    g_autoptr(Manifest) blank = manifest_new(results->kind->name);

    blank->name = g_strdup(MANIFEST_DEFAULT_NAME);
    blank->command = g_new0(char *, 1);
    results->profile = analyze(results, blank, choices, error);
}

static void load_stored(Results *results, const char *path, const Manifest *manifest, const Choices *choices,
                        GError **error)
{
    g_autoptr(GError) problem = NULL;

    results->profile = results->kind->read(path, &problem);
    if (results->profile) {
        if (improve(results, manifest, choices))
            start_storing(results);
    } else if (results->kind->has_raw(results->directory)) {
        console_complain("%s\nreporting from " EXPERIMENT_RAW "/ instead, and leaving that file as it is",
                         problem->message);
        results->profile = analyze(results, manifest, choices, error);
    } else {
        g_propagate_error(error, g_steal_pointer(&problem));
    }
}

static void load(Results *results, const Choices *choices, GError **error)
{
    g_autofree char *path = profile_path(results->directory);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Manifest) manifest = manifest_read(results->directory, &problem);

    if (!manifest) {
        load_without_manifest(results, problem, choices, error);
        return;
    }
    gather_ranks(manifest, results->directory);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        load_stored(results, path, manifest, choices, error);
        return;
    }
    results->profile = analyze(results, manifest, choices, error);
    if (!results->profile)
        return;

    const bool was_asked = improve(results, manifest, &(Choices){.roofline = choices->roofline}) ||
                           choices->paths.sources || choices->paths.debug;

    /* What was not seen to end may still grow, as a launcher's log does, and a stored profile would hide
     * that. The release that made an earlier experiment could not read ours. */
    if (manifest->wall_ns >= 0 && (manifest->version == MANIFEST_VERSION || was_asked))
        start_storing(results);
}

static Results *results_new(const Kind *kind, const char *directory)
{
    return g_memdup2(&(Results){kind, directory}, sizeof(Results));
}

Results *results_analyze(const Kind *kind, const char *directory, const Manifest *manifest,
                         const Choices *choices, bool quiet, GError **error)
{
    g_autofree Results *results = results_new(kind, directory);
    g_auto(ProgressBar) bar = progress_bar_start();
    const Analysis analysis = {directory, manifest, .ends_recording = true,
                               .progress = quiet ? NULL : &bar.progress};

    results->profile = kind->analyze(&analysis, error);
    progress_bar_erase(&bar);
    if (!results->profile)
        return NULL;
    start_storing(results);
    results->model = kind->model_new(results->profile, choices);
    return g_steal_pointer(&results);
}

static bool choose_metric(Results *results, const char *choice, GError **error)
{
    MetricModel *model = metric_model_choose(results->model, choice, error);

    if (!model) {
        g_prefix_error(error, "cannot use --metric with %s: ", results->directory);
        return false;
    }
    results->cpu_model = results->model;
    results->model = model;
    return true;
}

Results *results_load(const Kind *kind, const char *directory, const Choices *choices, GError **error)
{
    g_autofree Results *results = results_new(kind, directory);

    if (is_import(directory))
        results->profile = (Facts *)therock_read(directory, error);
    else
        load(results, choices, error);
    if (!results->profile)
        return NULL;
    results->model = kind->model_new(results->profile, choices);
    results_await_store(results); /* before any output, which a closed pipe may end */
    if (choices->metric && kind == &RUN_KIND && !choose_metric(results, choices->metric, error))
        g_clear_pointer(&results, results_free);
    return g_steal_pointer(&results);
}

void results_free(Results *results)
{
    if (!results)
        return;
    results_await_store(results);
    if (results->cpu_model)
        metric_model_free(results->model);
    results->kind->model_free(results->cpu_model ?: results->model);
    results->kind->free(results->profile);
    g_free(results);
}

char *results_page_path(const Results *results)
{
    return own_file_path_to_write(results->directory, EXPERIMENT_PAGE);
}

void results_show_screen(const Results *results, const Terminal *terminal)
{
    g_autoptr(Screen) screen = results->kind->screen(results->model, results->directory);
    g_autofree char *page = results_page_path(results);

    if (g_file_test(page, G_FILE_TEST_IS_REGULAR))
        screen_name_page(screen, page);
    render_screen(screen, terminal);
}

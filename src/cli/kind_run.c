/* A run, as a kind of experiment. */
#include "cli/ceilings.h"
#include "cli/improve.h"
#include "cli/kind.h"
#include "record/experiment.h"
#include "tables/page/page.h"
#include "tables/screen.h"

static Facts *analyze(const Analysis *analysis, GError **error)
{
    return (Facts *)analyze_run(analysis, error);
}

static Facts *read_profile(const char *path, GError **error)
{
    return (Facts *)run_read(path, error);
}

static bool write_profile(const Facts *profile, const char *path, GError **error)
{
    return run_write((const Run *)profile, path, error);
}

static void free_profile(Facts *profile)
{
    run_free((Run *)profile);
}

static bool improve(Facts **profile, const char *directory, const Manifest *manifest, const Choices *choices)
{
    Run *run = (Run *)*profile;
    const bool improved = improve_run(&run, directory, manifest, &choices->paths);

    *profile = &run->facts;
    return (choices->roofline && ceilings_add_to(run)) || improved;
}

static const char *own_option(const Choices *choices)
{
    return choices->run.libraries    ? "--library"
           : choices->run.categories ? "--category"
           : choices->run.by_source  ? "--by-source"
           : choices->peak           ? "--peak-gflops"
           : choices->metric         ? "--metric"
           : choices->roofline       ? "--roofline"
           : choices->paths.sources  ? "--source-dir"
           : choices->paths.debug    ? "--debug-dir"
                                     : NULL;
}

static void *model_new(const Facts *profile, const Choices *choices)
{
    return run_model_new((const Run *)profile, &choices->run);
}

static void model_free(void *model)
{
    run_model_free(model);
}

DEFINE_TABLE_TERMS(run_table_terms, RUN_TABLES)

static Screen *screen(const void *model, const char *directory)
{
    return screen_of_run(model, directory);
}

static Page *page(const void *model)
{
    return page_of_run(model);
}

const Kind RUN_KIND = {
    .name = "run",
    .has_raw = experiment_has_traces,
    .analyze = analyze,
    .read = read_profile,
    .write = write_profile,
    .free = free_profile,
    .improve = improve,
    .own_option = own_option,
    .model_new = model_new,
    .model_free = model_free,
    .tables = RUN_TABLES,
    .table_terms = run_table_terms,
    .screen = screen,
    .page = page,
};

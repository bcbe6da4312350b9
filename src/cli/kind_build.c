/* A build, as a kind of experiment. */
#include "cli/kind.h"
#include "record/experiment.h"

static Facts *analyze(const Analysis *analysis, GError **error)
{
    return (Facts *)analyze_build(analysis, error);
}

static Facts *read_profile(const char *path, GError **error)
{
    return (Facts *)build_read(path, error);
}

static bool write_profile(const Facts *profile, const char *path, GError **error)
{
    return build_write((const Build *)profile, path, error);
}

static void free_profile(Facts *profile)
{
    build_free((Build *)profile);
}

static const char *own_option(const Choices *choices)
{
    return choices->by ? "--by" : choices->components ? "--components" : choices->memory ? "--memory" : NULL;
}

static void *model_new(const Facts *profile, const Choices *choices)
{
    return build_model_new((const Build *)profile, &choices->build);
}

static void model_free(void *model)
{
    build_model_free(model);
}

DEFINE_TABLE_TERMS(build_table_terms, BUILD_TABLES)

static Screen *screen(const void *model, const char *directory)
{
    return screen_of_build(model, directory);
}

static Page *page(const void *model)
{
    return page_of_build(model);
}

const Kind BUILD_KIND = {
    .name = "build",
    .has_raw = experiment_has_build_logs,
    .analyze = analyze,
    .read = read_profile,
    .write = write_profile,
    .free = free_profile,
    .own_option = own_option,
    .model_new = model_new,
    .model_free = model_free,
    .tables = BUILD_TABLES,
    .table_terms = build_table_terms,
    .screen = screen,
    .page = page,
};

#include "cli/choices.h"

#include <string.h>

#include "base/error.h"
#include "cli/amount.h"

static bool check_categories(const ModelOptions *rules, GError **error)
{
    for (char **glob = rules->libraries; glob && *glob; glob++)
        if (!category_check_library(*glob, error))
            return false;
    for (char **rule = rules->categories; rule && *rule; rule++)
        if (!category_check_rule(*rule, error))
            return false;
    return true;
}

Term grouping_terms(int index)
{
    static const char *const helps[] = {
        [BY_PROJECT] = "a job's CMake sub-project, or cargo package",
        [BY_TARGET] = "its target, or crate",
        [BY_DIRECTORY] = "the top-level directory of its source",
        [BY_TOOL] = "the compiler, linker or other program that it runs",
    };
    const char *name = GROUPING_NAMES[BY_PROJECT + index];

    return (Term){name, name ? helps[BY_PROJECT + index] : NULL};
}

static bool parse_grouping(const char *word, Grouping *by, GError **error)
{
    int index;

    if (!terms_choose(grouping_terms, "grouping", word, &index, error))
        return false;
    *by = BY_PROJECT + index;
    return true;
}

/* A bare number is refused: it means bytes to Docker, kilobytes to ulimit and megabytes to Slurm. */
static bool parse_memory(const char *word, int64_t *kb, GError **error)
{
    *kb = (int64_t)(amount_bytes(word) / 1024);
    return (strpbrk(word, "kmgtKMGT") && *kb >= 1 << 10 && *kb <= INT64_C(1) << 40) ||
           fail(error,
                "cannot use --memory '%s'\ngive a number and its unit, between 1M and 1024T, as in 16G, 1.5T "
                "or 500M",
                word);
}

static bool parse_peak(const char *word, double *gflops, GError **error)
{
    const double least = 0.001, most = 1e12;
    char *rest;

    *gflops = g_ascii_strtod(word, &rest);
    return (*gflops >= least && *gflops <= most && !rest[strspn(rest, " ")]) ||
           fail(error,
                "cannot use --peak-gflops '%s'\ngive the peak of all cores in use, in double precision, as "
                "in 768 or 35.2",
                word);
}

static bool read_rules(const char *path, const ComponentRules **rules, GError **error)
{
    *rules = component_rules_read(path, error);
    return *rules != NULL;
}

bool choices_resolve(Choices *choices, GError **error)
{
    BuildOptions *build = &choices->build;

    return check_categories(&choices->run, error) && search_paths_resolve(&choices->paths, error) &&
           (!choices->peak || parse_peak(choices->peak, &choices->run.peak_gflops, error)) &&
           (!choices->by || parse_grouping(choices->by, &build->by, error)) &&
           (!choices->memory || parse_memory(choices->memory, &build->memory_kb, error)) &&
           (!choices->components || read_rules(choices->components, &build->rules, error));
}

static void record_build_options(const BuildOptions *build, Manifest *manifest)
{
    g_autofree char *memory_kb = g_strdup_printf("%" G_GINT64_FORMAT, build->memory_kb);

    if (build->by != BY_DEFAULT)
        manifest_set(manifest, SETTING_BY, GROUPING_NAMES[build->by]);
    if (build->rules)
        manifest_set(manifest, SETTING_COMPONENTS, component_rules_text(build->rules));
    if (build->memory_kb)
        manifest_set(manifest, SETTING_MEMORY_KB, memory_kb);
}

void choices_record(const Choices *choices, Manifest *manifest)
{
    for (char **glob = choices->run.libraries; glob && *glob; glob++)
        manifest_set(manifest, "library", *glob);
    for (char **rule = choices->run.categories; rule && *rule; rule++)
        manifest_set(manifest, "category", *rule);
    if (choices->peak)
        manifest_set(manifest, SETTING_PEAK_GFLOPS, choices->peak);
    search_paths_record(&choices->paths, manifest);
    record_build_options(&choices->build, manifest);
}

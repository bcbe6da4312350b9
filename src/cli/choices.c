#include "cli/choices.h"

#include <string.h>

#include "base/error.h"
#include "base/suggest.h"

static bool check_categories(const ViewOptions *rules, GError **error)
{
    for (char **glob = rules->libraries; glob && *glob; glob++)
        if (!category_check_library(*glob, error))
            return false;
    for (char **rule = rules->categories; rule && *rule; rule++)
        if (!category_check_rule(*rule, error))
            return false;
    return true;
}

static bool parse_grouping(const char *word, Grouping *by, GError **error)
{
    for (*by = BY_PROJECT; GROUPING_NAMES[*by]; ++*by)
        if (!g_ascii_strcasecmp(word, GROUPING_NAMES[*by]))
            return true;
    return fail_unknown(error, "grouping", word, GROUPING_NAMES + BY_PROJECT);
}

/* A bare number is refused: it means bytes to Docker, kilobytes to ulimit and megabytes to Slurm. */
static bool parse_memory(const char *word, int64_t *kb, GError **error)
{
    static const char units[] = "kmgt";
    const double least_kb = 1 << 10, most_kb = (double)(INT64_C(1) << 40);
    g_autofree char *text = g_strstrip(g_ascii_strdown(word, -1));
    char *unit;

    if (!g_regex_match_simple("^(\\d+\\.?\\d*|\\.\\d+) *[kmgt]i?b?$", text, G_REGEX_RAW, 0))
        return fail(error, "cannot use --memory '%s'\ngive a number and its unit, as in 16G, 1.5T or 500M",
                    word);

    const double number = g_ascii_strtod(text, &unit);
    const double size_kb = number * (double)(INT64_C(1) << 10 * (strchr(units, *g_strchug(unit)) - units));

    if (size_kb < least_kb || size_kb > most_kb)
        return fail(error, "cannot use --memory '%s': it must be between 1M and 1024T", word);
    *kb = (int64_t)size_kb;
    return true;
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

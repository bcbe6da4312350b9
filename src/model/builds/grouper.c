#include "model/builds/grouper.h"

#include <string.h>

#define TOP_LEVEL "(top level)"

const char *const GROUPING_NAMES[] = {"default", "project", "target", "directory", "tool", NULL};

struct Grouper {
    const Overview *overview;
    Grouping by;
    const ComponentRules *rules;
    ComponentRules *recorded_rules;
    GHashTable *artifacts; /* a topology's rules, by their names in lower case */
    bool looks_above_roots, has_subprojects;
    GStringChunk *names;
};

/* Paths */

static const char *job_path(const Job *job, Basis basis)
{
    return basis == BASIS_OUTPUT ? job->output : basis == BASIS_SOURCE ? job->source : job->directory;
}

static const char *below(const char *root, const char *path)
{
    if (!root || !g_str_has_prefix(path, root))
        return NULL;

    const char *rest = path + strlen(root);

    return *rest == '/' ? rest + 1 : !*rest || g_str_has_suffix(root, "/") ? rest : NULL;
}

const char *path_below_roots(const Overview *overview, const char *path)
{
    const char *in_sources = below(overview->source_root, path),
               *in_outputs = below(overview->build_root, path);

    return in_sources && (!in_outputs || in_sources > in_outputs) ? in_sources : in_outputs;
}

/* By rules */

static const ComponentRule *match_globs(const Grouper *grouper, const char *path)
{
    for (guint i = 0; i < grouper->rules->list->len; i++) {
        const ComponentRule *rule = component_rule(grouper->rules, i);

        if (rule->glob && path_glob_matches(rule->glob, path))
            return rule;
    }
    return NULL;
}

/* The outermost element decides: rocprofiler-sdk/external/fmt is a cost of rocprofiler-sdk. */
static const ComponentRule *match_artifacts(const Grouper *grouper, const char *path)
{
    const char *inside = grouper->looks_above_roots ? NULL : path_below_roots(grouper->overview, path);
    g_autofree char *elements = g_ascii_strdown(inside ? inside : path, -1);
    const ComponentRule *rule = NULL;

    for (char *rest = elements; rest && !rule;)
        rule = g_hash_table_lookup(grouper->artifacts, strsep(&rest, "/"));
    return rule;
}

/* The outermost directory that a descriptor names, and of those that start there the deepest. */
static const ComponentRule *match_directories(const Grouper *grouper, const char *path)
{
    for (const char *start = path; start; start = strchr(start + 1, '/')) {
        g_autofree char *part = g_ascii_strdown(start + (*start == '/'), -1);

        for (char *end = strchr(part, '\0'); end; end = strrchr(part, '/')) {
            *end = '\0';

            const char *artifact = g_hash_table_lookup(grouper->rules->directories, part);

            if (artifact) {
                g_autofree char *name = g_ascii_strdown(artifact, -1);

                return g_hash_table_lookup(grouper->artifacts, name);
            }
        }
    }
    return NULL;
}

typedef const ComponentRule *Matcher(const Grouper *grouper, const char *path);

static Assignment by_paths(const Grouper *grouper, const Job *job, Matcher *match)
{
    for (Basis basis = BASIS_OUTPUT; basis <= BASIS_DIRECTORY; basis++) {
        const char *path = job_path(job, basis);
        const ComponentRule *rule = path && *path ? match(grouper, path) : NULL;

        if (rule)
            return (Assignment){rule->component, basis, path, rule};
    }
    return (Assignment){0};
}

static Assignment by_rules(const Grouper *grouper, const Job *job)
{
    if (!grouper->artifacts)
        return by_paths(grouper, job, match_globs);

    const Assignment assignment = g_hash_table_size(grouper->rules->directories) > 0
                                      ? by_paths(grouper, job, match_directories)
                                      : (Assignment){0};

    return assignment.rule ? assignment : by_paths(grouper, job, match_artifacts);
}

/* By what the build says of itself */

static Assignment by_name(const char *name, Basis basis)
{
    return name && *name ? (Assignment){name, basis, name} : (Assignment){0};
}

/* The source comes first here: many builds put all their outputs into one directory. */
static Assignment by_directory(Grouper *grouper, const Job *job)
{
    static const Basis order[] = {BASIS_SOURCE, BASIS_OUTPUT, BASIS_DIRECTORY};

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const char *path = job_path(job, order[i]);
        const char *inside = path ? path_below_roots(grouper->overview, path) : NULL;

        if (!inside)
            continue;

        g_autofree char *name = g_strndup(inside, strcspn(inside, "/"));
        const bool is_directory = order[i] == BASIS_DIRECTORY ? *name : strchr(inside, '/') != NULL;

        return (Assignment){is_directory && !g_str_equal(name, "CMakeFiles") && !g_str_equal(name, ".o")
                                ? g_string_chunk_insert_const(grouper->names, name)
                                : TOP_LEVEL,
                            order[i], path};
    }
    return (Assignment){0};
}

static Assignment by_default(Grouper *grouper, const Job *job)
{
    Assignment assignment = by_name(job->label, BASIS_LABEL);

    if (!assignment.component && grouper->has_subprojects)
        assignment = by_name(job->project, BASIS_PROJECT);
    if (!assignment.component)
        assignment = by_name(job->target, BASIS_TARGET);
    return assignment.component ? assignment : by_directory(grouper, job);
}

static Assignment by_grouping(Grouper *grouper, const Job *job)
{
    switch (grouper->by) {
    case BY_PROJECT:
        return by_name(job->project, BASIS_PROJECT);
    case BY_TARGET:
        return by_name(job->target, BASIS_TARGET);
    case BY_DIRECTORY:
        return by_directory(grouper, job);
    case BY_TOOL:
        return by_name(job->tool, BASIS_TOOL);
    default:
        return grouper->rules ? (Assignment){0} : by_default(grouper, job);
    }
}

Assignment grouper_assign(Grouper *grouper, const Job *job)
{
    Assignment assignment = grouper->rules ? by_rules(grouper, job) : (Assignment){0};

    if (!assignment.component)
        assignment = by_grouping(grouper, job);
    return assignment.component ? assignment : (Assignment){UNKNOWN_COMPONENT};
}

/* Setting up */

/* One project that holds every target would make a table of one row. */
static bool has_subprojects(const Build *build)
{
    const Job *first = NULL;

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (!job->project && !job->target)
            continue;
        if (first && g_strcmp0(first->project, job->project) != 0)
            return true;
        first = job;
    }
    return false;
}

/* A checkout in /home/base does not belong to the artifact "base". But a build of one artifact alone has that
 * name nowhere but in its roots. */
static void index_artifacts(Grouper *grouper, const Build *build)
{
    grouper->artifacts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = grouper->rules->list->len; i-- > 0;) {
        const ComponentRule *rule = component_rule(grouper->rules, i);

        g_hash_table_insert(grouper->artifacts, g_ascii_strdown(rule->text, -1), (gpointer)rule);
    }
    for (Id id = 0; id < rows_in(build->jobs); id++)
        if (by_rules(grouper, build_job(build, id)).rule)
            return;
    grouper->looks_above_roots = true;
}

static void recall_options(Grouper *grouper, const Facts *facts, BuildOptions *options)
{
    const char *by = settings_get(&facts->settings, SETTING_BY);
    const char *rules = settings_get(&facts->settings, SETTING_COMPONENTS);

    for (Grouping grouping = BY_DEFAULT; GROUPING_NAMES[grouping]; grouping++)
        if (g_strcmp0(by, GROUPING_NAMES[grouping]) == 0)
            options->by = grouping;

    /* They were read once before they were kept. */
    if (rules)
        options->rules = grouper->recorded_rules = component_rules_parse(rules, strlen(rules), "", NULL);
}

Grouper *grouper_new(const Build *build, BuildOptions *options)
{
    Grouper *grouper = g_new0(Grouper, 1);

    if (options->by == BY_DEFAULT && !options->rules)
        recall_options(grouper, &build->facts, options);
    grouper->overview = build_overview(build);
    grouper->by = options->by;
    grouper->rules = options->rules;
    grouper->has_subprojects = has_subprojects(build);
    grouper->names = g_string_chunk_new(1 << 10);
    if (grouper->rules && grouper->rules->is_topology)
        index_artifacts(grouper, build);
    return grouper;
}

void grouper_free(Grouper *grouper)
{
    g_clear_pointer(&grouper->artifacts, g_hash_table_unref);
    component_rules_free(grouper->recorded_rules);
    g_string_chunk_free(grouper->names);
    g_free(grouper);
}

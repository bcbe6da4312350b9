#include "cli/compare_sides.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "model/compare/checks.h"

static bool check_kind(const Results *first, const Results *other, GError **error)
{
    return first->kind == other->kind ||
           fail(error, "%s holds a %s, but %s a %s\ncompare runs with runs, and builds with builds",
                first->directory, first->kind->name, other->directory, other->kind->name);
}

static bool is_named(const Results *results)
{
    const char *name = results->profile->name;

    return name && *name && !g_str_equal(name, MANIFEST_DEFAULT_NAME);
}

static bool is_same_directory(const char *first, const char *second)
{
    struct stat a, b;

    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* As its own repeat, the last experiment would make the noise look smaller than it is. */
static bool check_given_once(const GPtrArray *all, GError **error)
{
    const Results *last = all->pdata[all->len - 1];

    for (guint i = 0; i + 1 < all->len && is_named(last); i++)
        if (is_same_directory(((const Results *)all->pdata[i])->directory, last->directory))
            return fail(error,
                        "%s is given twice, and would count as its own repeat\nname each experiment once",
                        last->directory);
    return true;
}

bool compare_sides_load(char **directories, const Choices *choices, GPtrArray *all, GError **error)
{
    for (char **directory = directories; *directory; directory++) {
        Results *results = results_load(results_kind(*directory) ?: &RUN_KIND, *directory, choices, error);

        if (!results)
            return false;
        g_ptr_array_add(all, results);
        if (!check_kind(all->pdata[0], results, error) || !check_given_once(all, error))
            return false;
    }
    return true;
}

static char *plain_name(const Results *results)
{
    if (is_named(results))
        return g_strdup(results->profile->name);

    g_autofree char *path = g_canonicalize_filename(results->directory, NULL);
    g_autofree char *base = g_path_get_basename(path);
    char *name = g_utf8_make_valid(base, -1), *suffix = strrchr(name, '.');

    if (suffix && suffix != name && g_str_equal(suffix, ".hotloop"))
        *suffix = '\0';
    return name;
}

/* Whether an experiment other than INDEX bears NAME: by its own, or as one of the NAMES given so far. */
static bool is_taken(const GPtrArray *all, guint index, char **names, const char *name)
{
    for (guint i = 0; i < all->len; i++) {
        g_autofree char *plain = plain_name(all->pdata[i]);

        if (i != index && (g_str_equal(name, plain) || !g_strcmp0(name, names[i])))
            return true;
    }
    return false;
}

/* An experiment without a name of its own is never a repeat: its path, or else a number, sets it apart. */
static char *side_name(const GPtrArray *all, guint index, char **names)
{
    const Results *results = all->pdata[index];
    g_autofree char *path = g_utf8_make_valid(results->directory, -1); /* as the keys of JSON will have it */
    char *name = plain_name(results);

    for (guint tries = 1; !is_named(results) && is_taken(all, index, names, name); tries++) {
        g_free(name);
        name = tries == 1 ? g_strdup(path) : g_strdup_printf("%s#%u", path, tries);
    }
    return name;
}

Comparison *compare_sides_match(const GPtrArray *all)
{
    const Kind *kind = ((const Results *)all->pdata[0])->kind;
    g_auto(GStrv) names = g_new0(char *, all->len + 1);
    g_autofree const void **models = g_new(const void *, all->len);
    g_autofree const char **labels = g_new(const char *, all->len);
    const char *const *sides = (const char *const *)names;

    for (guint i = 0; i < all->len; i++) {
        names[i] = side_name(all, i, names);
        models[i] = ((const Results *)all->pdata[i])->model;
        labels[i] = ((const Results *)all->pdata[i])->directory;
    }

    Comparison *comparison;

    if (kind == &RUN_KIND) {
        comparison = (((const RunModel *)models[0])->metric ? comparison_of_metric : comparison_of_runs)(
            (const RunModel *const *)models, sides, (int)all->len);
        for (guint i = 0; i < all->len; i++)
            models[i] = ((const RunModel *)models[i])->cpu_model ?: models[i];
        comparison_check_runs(comparison, (const RunModel *const *)models, labels);
    } else {
        comparison = comparison_of_builds((const BuildModel *const *)models, sides, (int)all->len);
        comparison_check_builds(comparison, (const BuildModel *const *)models, labels);
    }
    return comparison;
}

bool compare_sides_check(const Comparison *comparison, GError **error)
{
    return comparison_sides(comparison) >= 2 ||
           fail(error,
                "all these experiments are named '%s', so they are repeats of one\n"
                "add one that was recorded with another --name",
                (const char *)comparison->sides->pdata[0]);
}

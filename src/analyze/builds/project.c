#include "analyze/builds/project.h"

#include <limits.h>
#include <string.h>

#include "analyze/builds/cmake_tree.h"
#include "analyze/builds/tree.h"

#define CRATE_OPTION " --crate-name "

typedef struct {
    Build *build;
    CMakeTrees *cmake;
    GHashTable *sources;  /* the top of a CMake tree → its source directory */
    GHashTable *packages; /* directory → the cargo package around it */
    GHashTable *meson;    /* directory → the Meson project around it */
} Trees;

static const char *keep_part(Build *build, const char *text, size_t length)
{
    g_autofree char *part = g_strndup(text, length);

    return facts_keep(&build->facts, part);
}

/* Cargo */

static const char *package_around(Trees *trees, const char *directory)
{
    void *package = NULL;

    if (strlen(directory) <= 1 || strlen(directory) >= PATH_MAX ||
        g_hash_table_lookup_extended(trees->packages, directory, NULL, &package))
        return package;

    g_autofree char *manifest = tree_read(directory, "Cargo.toml");
    g_autofree char *name = tree_match(manifest, "\\[package\\](?s:.*?)^\\s*name\\s*=\\s*[\"']([^\"']+)");
    g_autofree char *parent = g_path_get_dirname(directory);

    package = (char *)(name ? facts_keep(&trees->build->facts, name) : package_around(trees, parent));
    g_hash_table_insert(trees->packages, g_strdup(directory), package);
    return package;
}

static void assign_cargo(Trees *trees, Job *job)
{
    const char *crate = job->command ? strstr(job->command, CRATE_OPTION) : NULL;

    if (crate) {
        crate += strlen(CRATE_OPTION);
        job->target = keep_part(trees->build, crate, strcspn(crate, " "));
    }
    if (crate && job->source) {
        g_autofree char *directory = g_path_get_dirname(job->source);
        job->project = package_around(trees, directory);
    } else if (job->directory && (crate || g_strcmp0(job->tool, "build-script-build") == 0)) {
        job->project = package_around(trees, job->directory);
    }
}

/* Meson */

/* A subproject builds in subprojects/NAME. The parent of DIRECTORY has been seen. */
static void notice_meson(Trees *trees, const char *directory)
{
    g_autofree char *parent = g_path_get_dirname(directory);
    g_autofree char *description = tree_read(directory, "meson-info/intro-projectinfo.json");
    g_autofree char *name = tree_match(description, "\"descriptive_name\": \"([^\"]+)\"");
    const char *project = g_hash_table_lookup(trees->meson, parent);

    if (name)
        project = facts_keep(&trees->build->facts, name);
    else if (project && g_str_has_suffix(parent, "/subprojects"))
        project = facts_keep(&trees->build->facts, strrchr(directory, '/') + 1);
    if (project)
        g_hash_table_insert(trees->meson, g_strdup(directory), (char *)project);
}

/* A target is named by its file, and its objects lie in FILE.p. */
static void assign_meson(Trees *trees, Job *job)
{
    g_autofree char *directory = job->output ? g_path_get_dirname(job->output) : g_strdup(job->directory);
    const char *project = directory ? g_hash_table_lookup(trees->meson, directory) : NULL;

    if (!project)
        return;
    job->project = project;
    if (g_str_has_suffix(directory, ".p")) {
        const char *name = strrchr(directory, '/') + 1;
        job->target = keep_part(trees->build, name, strlen(name) - strlen(".p"));
    } else if (job->output && (job->kind == JOB_LINK || job->kind == JOB_ARCHIVE)) {
        job->target = facts_keep(&trees->build->facts, strrchr(job->output, '/') + 1);
    }
}

/* Roots */

/* Shortens *ROOT, which starts as NULL, until it contains the absolute PATH or, for a FILE, its directory. */
static void widen(char **root, const char *path, bool file)
{
    if (!path || *path != '/')
        return;
    if (!*root)
        *root = file ? g_path_get_dirname(path) : g_strdup(path);
    while (!tree_contains(*root, path)) {
        char *slash = strrchr(*root, '/');
        slash[slash == *root] = '\0';
    }
}

/* The directory around those in which the jobs ran. Tests of the compiler in temporary directories stray from
 * it, so only jobs below the command's own directory count, if they are the most. */
static char *working_root(const Build *build)
{
    g_autofree char *all = NULL, *below = NULL;
    Id count_below = 0;

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const char *directory = build_job(build, id)->directory;

        widen(&all, directory, false);
        if (directory && build->facts.directory && tree_contains(build->facts.directory, directory)) {
            widen(&below, directory, false);
            count_below++;
        }
    }
    return count_below > rows_in(build->jobs) / 2 ? g_steal_pointer(&below) : g_steal_pointer(&all);
}

/* Sources lie in the working root unless most are elsewhere. So do objects, unless they have a tree of their
 * own. */
static void find_plain_roots(Build *build, const char *working)
{
    g_autofree char *inside = NULL, *outside = NULL, *objects = NULL;
    Id balance = 0;

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);
        if (!job->source)
            continue;

        bool is_inside = tree_contains(working, job->source);
        widen(is_inside ? &inside : &outside, job->source, true);
        balance += is_inside ? 1 : -1;
        if (job->kind == JOB_COMPILE)
            widen(&objects, job->output, true);
    }

    const char *sources = balance < 0 ? outside : working;
    bool apart = objects && inside && balance >= 0 && !tree_contains(objects, inside) &&
                 !(tree_contains(inside, objects) && !g_str_equal(inside, working));
    build_overview(build)->source_root = facts_keep(&build->facts, sources);
    build_overview(build)->build_root = facts_keep(&build->facts, apart ? objects : working);
}

/* The outermost CMake tree around the jobs knows both roots. */
static void find_roots(Trees *trees, GPtrArray *directories)
{
    Overview *overview = build_overview(trees->build);
    g_autofree char *working = working_root(trees->build);

    for (guint i = 0; working && i < directories->len; i++) {
        const char *top = directories->pdata[i], *sources = g_hash_table_lookup(trees->sources, top);

        if (sources && tree_contains(top, working)) {
            overview->source_root = sources;
            overview->build_root = facts_keep(&trees->build->facts, top);
            return;
        }
    }
    if (working)
        find_plain_roots(trees->build, working);
}

void projects_assign(Build *build)
{
    g_autoptr(GPtrArray) directories = tree_directories(build);
    g_autoptr(CMakeTrees) cmake = cmake_trees_new(&build->facts);
    g_autoptr(GHashTable) sources = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) meson = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Trees trees = {build, cmake, sources, packages, meson};

    for (guint i = 0; i < directories->len; i++) {
        g_hash_table_insert(sources, directories->pdata[i],
                            (char *)cmake_trees_add(cmake, directories->pdata[i]));
        notice_meson(&trees, directories->pdata[i]);
    }
    for (Id id = 0; id < rows_in(build->jobs); id++) {
        Job *job = build_job(build, id);

        cmake_trees_assign(cmake, job);
        if (!job->project && g_hash_table_size(meson) > 0)
            assign_meson(&trees, job);
        if (!job->project)
            assign_cargo(&trees, job);
    }
    find_roots(&trees, directories);
}

/* A target is known by its directory, BINARY_DIR/CMakeFiles/NAME.dir, and belongs to the project with the
 * innermost binary directory around that. A job that is no target's goes by its own directory.
 *
 * With CMAKE_INTERMEDIATE_DIR_STRATEGY=SHORT the directory is .o/HASH, and only the build files tell the
 * name. */
#include "analyze/builds/cmake_tree.h"

#include <string.h>

#include "analyze/builds/ninja.h"
#include "analyze/builds/tree.h"

#define TARGETS_FOLDER "/CMakeFiles/"
#define SHORT_FOLDER "/.o/"
#define REBUILD_CACHE "/CMakeFiles/rebuild_cache.util"
#define ORDER_PREFIX "cmake_object_order_depends_target_"

typedef struct {
    const char *name;
    const char *binary_directory;
    const char *directory;       /* of its objects and makefiles */
    bool external;               /* made by ExternalProject_Add */
    const char *build_directory; /* of its step NAME-build, if it has one */
} Target;

struct CMakeTrees {
    Facts *facts;
    GHashTable *targets;  /* by directory */
    GHashTable *hashed;   /* the same Targets, by their short directories */
    GHashTable *projects; /* binary directory → name */
    GHashTable *declared; /* the same for ExternalProject and FetchContent, whose names win */
    GHashTable *resolved; /* any directory → its project, or NULL */
    Recipes *recipes;     /* of Targets */
};

static GHashTable *new_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

CMakeTrees *cmake_trees_new(Facts *facts)
{
    CMakeTrees *trees = g_new(CMakeTrees, 1);

    *trees = (CMakeTrees){facts,           new_table(g_free), new_table(NULL), new_table(NULL),
                          new_table(NULL), new_table(NULL),   recipes_new()};
    return trees;
}

void cmake_trees_free(CMakeTrees *trees)
{
    g_hash_table_unref(trees->targets);
    g_hash_table_unref(trees->hashed);
    g_hash_table_unref(trees->projects);
    g_hash_table_unref(trees->declared);
    g_hash_table_unref(trees->resolved);
    recipes_free(trees->recipes);
    g_free(trees);
}

static void name_directory(CMakeTrees *trees, GHashTable *table, const char *directory, const char *name)
{
    g_hash_table_insert(table, g_strdup(directory), (char *)facts_keep(trees->facts, name));
}

static Target *target_named(CMakeTrees *trees, const char *binary_directory, const char *name)
{
    g_autofree char *directory = g_strconcat(binary_directory, TARGETS_FOLDER, name, ".dir", NULL);
    Target *target = g_hash_table_lookup(trees->targets, directory);

    if (!target) {
        target = g_new(Target, 1);
        *target = (Target){facts_keep(trees->facts, name), facts_keep(trees->facts, binary_directory),
                           facts_keep(trees->facts, directory)};
        g_hash_table_insert(trees->targets, g_steal_pointer(&directory), target);
    }
    return target;
}

/* PATH as far as the end of its .o/HASH, or NULL. */
static char *short_directory(const char *path)
{
    const char *folder = g_strrstr(path, SHORT_FOLDER);

    return folder ? g_strndup(path, (gsize)(strchrnul(folder + strlen(SHORT_FOLDER), '/') - path)) : NULL;
}

static Target *add_short_target(CMakeTrees *trees, const char *binary_directory, const char *name,
                                const char *directory)
{
    Target *target = target_named(trees, binary_directory, name);

    target->directory = facts_keep(trees->facts, directory);
    g_hash_table_insert(trees->hashed, g_strdup(directory), target);
    return target;
}

/* Returns the target in whose directory the absolute PATH lies, or NULL. */
static Target *target_around(CMakeTrees *trees, const char *path)
{
    g_autofree char *hashed = short_directory(path);
    if (hashed)
        return g_hash_table_lookup(trees->hashed, hashed);

    const char *folder = g_strrstr(path, TARGETS_FOLDER);
    if (!folder)
        return NULL;

    const char *name = folder + strlen(TARGETS_FOLDER);
    g_autofree char *stem = g_strndup(name, strcspn(name, "/"));
    if (!g_str_has_suffix(stem, ".dir") || g_str_has_prefix(name, "cmTC_")) /* a try_compile */
        return NULL;

    g_autofree char *parent = g_strndup(path, (gsize)(folder - path));
    stem[strlen(stem) - strlen(".dir")] = '\0';
    return target_named(trees, parent, stem);
}

static bool is_stamp(const char *output, const Target *target, const char *step)
{
    const char *name = basename(output);

    return g_str_has_prefix(name, target->name) && g_str_equal(name + strlen(target->name), step);
}

static void copy_first_directory(const char *directory, char **words G_GNUC_UNUSED, void *first)
{
    if (!*(char **)first)
        *(char **)first = g_strdup(directory);
}

/* An ExternalProject shows in the stamps of its steps. Its build step runs in its binary directory. */
static void notice_step(CMakeTrees *trees, Target *target, const char *top, const char *output,
                        const char *command)
{
    g_autofree char *directory = NULL;

    target->external |= is_stamp(output, target, "-complete");
    if (is_stamp(output, target, "-build"))
        shell_steps_visit(command, top, copy_first_directory, &directory);
    if (directory && !g_str_equal(directory, top))
        target->build_directory = facts_keep(trees->facts, directory);
    if (target->external && target->build_directory)
        name_directory(trees, trees->declared, target->build_directory, target->name);
}

/* Makefiles */

/* Of the variables in CMake's recipes, only its own path and the top are ever set by default. */
static char *expand_recipe(const char *line, const char *top)
{
    GString *command = g_string_new(NULL);

    for (const char *at = line + strspn(line, "\t@+-"), *end; *at; at++) {
        if (*at == '$' && at[1] == '(' && (end = strchr(at, ')'))) {
            if (g_str_has_prefix(at, "$(CMAKE_COMMAND)"))
                g_string_append(command, "cmake");
            else if (g_str_has_prefix(at, "$(CMAKE_BINARY_DIR)"))
                g_string_append(command, top);
            at = end;
        } else {
            at += *at == '$' && at[1] == '$';
            g_string_append_c(command, *at);
        }
    }
    return g_string_free(command, false);
}

/* The absolute path before the colon of a rule; NULL for any other line. */
static char *rule_head(const char *line, const char *top)
{
    const char *colon = strchr(line, ':');
    if (!colon || *line == '#')
        return NULL;

    g_autoptr(GString) head = g_string_new_len(line, colon - line);
    g_string_replace(head, "\\ ", " ", 0);
    return g_canonicalize_filename(head->str, top);
}

/* Without an OWNER, each rule is of the target that its head names. */
static void read_makefile(CMakeTrees *trees, const char *top, const char *path, Target *owner)
{
    g_autofree char *text = tree_read(top, path);
    g_autofree char *output = NULL;
    Target *target = NULL;

    for (char *position = text, *line; (line = strsep(&position, "\n"));) {
        if (*line != '\t') {
            g_free(output);
            output = rule_head(line, top);
            target = !output ? NULL : owner ? owner : target_around(trees, output);
        } else if (target && !g_str_has_suffix(output, ".i") && !g_str_has_suffix(output, ".s")) {
            g_autofree char *command = expand_recipe(line, top);

            recipes_add_output(trees->recipes, top, output, target);
            recipes_add_command(trees->recipes, top, command, target);
            notice_step(trees, target, top, output, command);
        }
    }
}

/* Makefile2 has a line `NAME: DIRECTORY/rule` for each target. */
static void find_short_targets_in_makefile(CMakeTrees *trees, const char *top, GPtrArray *targets)
{
    g_autofree char *text = tree_read(top, "CMakeFiles/Makefile2");

    for (char *position = text, *line; (line = strsep(&position, "\n"));) {
        char *colon = strstr(line, ": ");
        if (!colon || !g_str_has_suffix(line, "/rule") || strcspn(line, "/ ") < (size_t)(colon - line))
            continue;

        g_autofree char *head = g_strconcat(colon + strlen(": "), ":", NULL);
        g_autofree char *rule = rule_head(head, top);
        g_autofree char *directory = rule ? short_directory(rule) : NULL;
        if (!directory)
            continue;

        *colon = *g_strrstr(rule, SHORT_FOLDER) = '\0';
        g_ptr_array_add(targets, add_short_target(trees, rule, line, directory));
    }
}

static void read_makefiles(CMakeTrees *trees, const char *top, GPtrArray *targets)
{
    find_short_targets_in_makefile(trees, top, targets);
    read_makefile(trees, top, "CMakeFiles/Makefile2", NULL);
    for (guint i = 0; i < targets->len; i++) {
        Target *target = targets->pdata[i];
        g_autofree char *makefile = g_build_filename(target->directory, "build.make", NULL);
        g_autofree char *link = tree_read(target->directory, "link.txt");

        read_makefile(trees, top, makefile, target);
        if (link)
            recipes_add_command(trees->recipes, target->binary_directory, link, target);
    }
}

/* Ninja */

/* Each short directory → the binary directory of its target. TargetDirectories.txt lists those of one binary
 * directory together, and their hashes end alike. The graph has CMake's target rebuild_cache for each binary
 * directory, in the same order. */
static GHashTable *locate_short_directories(const NinjaGraph *graph)
{
    enum { DIGITS_OF_DIRECTORY = 4 };
    GHashTable *places = new_table(g_free);
    g_autofree char *text = tree_read(graph->directory, "CMakeFiles/TargetDirectories.txt");
    const char *previous = "", *marker = NULL;
    Id id = 0;

    for (char *position = text, *line; (line = strsep(&position, "\n")) && strstr(line, SHORT_FOLDER);) {
        const char *digits = strchr(line, '\0') - DIGITS_OF_DIRECTORY;

        for (bool is_found = g_str_equal(digits, previous); !is_found && id < (Id)graph->edges->len; id++) {
            marker = ninja_edge(graph, id)->outputs->pdata[0];
            is_found = g_str_has_suffix(marker, REBUILD_CACHE);
        }
        if (marker && g_str_has_suffix(marker, REBUILD_CACHE))
            g_hash_table_insert(places, g_strconcat(graph->directory, g_strrstr(line, SHORT_FOLDER), NULL),
                                g_strndup(marker, strlen(marker) - strlen(REBUILD_CACHE)));
        previous = digits;
    }
    return places;
}

/* The compiles and the link of a target follow the edge that orders them. A custom target is a phony edge
 * DIRECTORY/NAME that needs DIRECTORY/CMakeFiles/NAME. */
static void find_short_targets_in_graph(CMakeTrees *trees, const NinjaGraph *graph, GPtrArray *targets)
{
    g_autoptr(GHashTable) places = locate_short_directories(graph);
    const char *ordered = "";

    for (Id id = 0; g_hash_table_size(places) > 0 && id < (Id)graph->edges->len; id++) {
        const NinjaEdge *edge = ninja_edge(graph, id);
        const char *output = edge->outputs->pdata[0], *name = basename(output);
        g_autofree char *directory = edge->object_directory ? short_directory(edge->object_directory) : NULL;
        const char *place = directory ? g_hash_table_lookup(places, directory) : NULL;

        if (g_str_has_prefix(name, ORDER_PREFIX)) {
            ordered = name + strlen(ORDER_PREFIX);
        } else if (place && !g_hash_table_contains(trees->hashed, directory)) {
            /* Ninja Multi-Config adds /Debug to the one, and _DEBUG to the other. */
            const size_t configuration = strlen(edge->object_directory) - strlen(directory);
            g_autofree char *stem = g_strndup(ordered, strlen(ordered) - MIN(configuration, strlen(ordered)));

            g_ptr_array_add(targets, add_short_target(trees, place, stem, directory));
        } else if (edge->phony) {
            g_autofree char *parent = g_path_get_dirname(output);
            g_autofree char *custom = g_strconcat(parent, TARGETS_FOLDER, name, NULL);

            if (g_hash_table_contains(graph->producers, custom))
                g_ptr_array_add(targets, target_named(trees, parent, name));
        }
    }
}

static void claim(const NinjaGraph *graph, Target **owners, Target *target, const char *path)
{
    const NinjaEdge *edge = g_hash_table_lookup(graph->producers, path);

    if (edge && !owners[edge->id])
        owners[edge->id] = target;
}

/* Finds the edges that bear a target's name: its compiles and links, and those that collect its custom
 * commands. */
static void claim_named_edges(CMakeTrees *trees, const NinjaGraph *graph, GPtrArray *targets, Target **owners)
{
    for (Id id = 0; id < (Id)graph->edges->len; id++)
        if (ninja_edge(graph, id)->object_directory)
            owners[id] = target_around(trees, ninja_edge(graph, id)->object_directory);
    for (guint i = 0; i < targets->len; i++) {
        Target *target = targets->pdata[i];
        g_autofree char *custom = g_strconcat(target->binary_directory, TARGETS_FOLDER, target->name, NULL);
        g_autofree char *utility = g_strconcat(custom, ".util", NULL);
        g_autofree char *order = g_strconcat(graph->directory, "/" ORDER_PREFIX, target->name, NULL);

        claim(graph, owners, target, custom);
        claim(graph, owners, target, utility);
        claim(graph, owners, target, order);
    }
}

/* Gives the owner of START the custom commands that it needs. Other targets are behind phony edges. */
static void claim_inputs(const NinjaGraph *graph, const NinjaEdge *start, Target **owners)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();

    for (g_ptr_array_add(pending, (void *)start); pending->len > 0;) {
        const NinjaEdge *edge = g_ptr_array_remove_index(pending, pending->len - 1);
        guint count = strstr(edge->outputs->pdata[0], ORDER_PREFIX) ? edge->inputs->len : edge->order_only;

        for (guint i = 0; i < count; i++) {
            NinjaEdge *input = ninja_producer(graph, edge, i);
            if (input && !input->phony && !owners[input->id]) {
                owners[input->id] = owners[start->id];
                g_ptr_array_add(pending, input);
            }
        }
    }
}

static void read_ninja(CMakeTrees *trees, const NinjaGraph *graph, GPtrArray *targets)
{
    Id count = (Id)graph->edges->len;
    g_autofree Target **owners = g_new0(Target *, count);

    find_short_targets_in_graph(trees, graph, targets);
    claim_named_edges(trees, graph, targets, owners);
    for (Id id = 0; id < count; id++)
        if (owners[id])
            claim_inputs(graph, ninja_edge(graph, id), owners);
    for (Id id = 0; id < count; id++) {
        const NinjaEdge *edge = ninja_edge(graph, id);

        if (owners[id])
            ninja_add_recipe(graph, edge, trees->recipes, owners[id]);
        for (guint i = 0; owners[id] && edge->command && i < edge->outputs->len; i++)
            notice_step(trees, owners[id], graph->directory, edge->outputs->pdata[i], edge->command);
    }
}

/* The cache */

/* CMake writes paths as the user spelled them, and the kernel tells where jobs ran without symbolic links. */
static char *respell(const char *path, const char *cache_top, const char *top)
{
    return cache_top && tree_contains(cache_top, path) ? g_strconcat(top, path + strlen(cache_top), NULL)
                                                       : g_strdup(path);
}

static void read_projects(CMakeTrees *trees, const char *cache, const char *cache_top, const char *top)
{
    g_autoptr(GRegex) entry =
        g_regex_new("^\"?([^/#\\n].*)_BINARY_DIR\"?:STATIC=(.+)$", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *top_name = tree_match(cache, "^CMAKE_PROJECT_NAME:STATIC=(.+)$");

    for (g_regex_match(entry, cache, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        g_autofree char *directory = respell(groups[2], cache_top, top);

        name_directory(trees, trees->projects, directory, groups[1]);
    }
    name_directory(trees, trees->projects, top, top_name);
}

/* FetchContent keeps NAME-src, NAME-build and NAME-subbuild side by side. */
static void read_fetched(CMakeTrees *trees, const char *cache, const char *cache_top, const char *top)
{
    g_autofree char *setting = tree_match(cache, "^FETCHCONTENT_BASE_DIR:\\w+=(.+)$");
    g_autofree char *base = setting ? respell(setting, cache_top, top) : NULL;
    g_autoptr(GDir) folder = base ? g_dir_open(base, 0, NULL) : NULL;

    for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
        g_autofree char *name = tree_match(entry, "^(.+)-(src|build|subbuild)$");
        g_autofree char *directory = g_build_filename(base, entry, NULL);

        if (name)
            name_directory(trees, trees->declared, directory, name);
    }
}

static GPtrArray *read_targets(CMakeTrees *trees, const char *cache_top, const char *top)
{
    g_autofree char *text = tree_read(top, "CMakeFiles/TargetDirectories.txt");
    GPtrArray *targets = g_ptr_array_new();

    for (char *position = text, *line; (line = strsep(&position, "\n"));) {
        g_autofree char *directory = respell(line, cache_top, top);
        Target *target = *directory == '/' ? target_around(trees, directory) : NULL;

        if (target)
            g_ptr_array_add(targets, target);
    }
    return targets;
}

const char *cmake_trees_add(CMakeTrees *trees, const char *directory)
{
    /* FetchContent's download is an ExternalProject in a tree of its own, which has its name already. */
    if (g_str_has_suffix(directory, "-subbuild") && g_hash_table_contains(trees->declared, directory))
        return NULL;

    g_autofree char *cache = tree_read(directory, "CMakeCache.txt");
    if (!cache)
        return NULL;

    g_autofree char *sources = tree_match(cache, "^CMAKE_HOME_DIRECTORY:INTERNAL=(/.*)$");
    g_autofree char *cache_top = tree_match(cache, "^CMAKE_CACHEFILE_DIR:INTERNAL=(/.+)$");
    g_autoptr(GPtrArray) targets = read_targets(trees, cache_top, directory);
    g_autoptr(NinjaGraph) graph = ninja_graph_read(directory, tree_read);

    read_projects(trees, cache, cache_top, directory);
    read_fetched(trees, cache, cache_top, directory);
    if (graph)
        read_ninja(trees, graph, targets);
    else
        read_makefiles(trees, directory, targets);
    return facts_keep(trees->facts, sources);
}

static const char *project_around(CMakeTrees *trees, const char *directory)
{
    void *project = NULL;

    if (!directory || g_hash_table_lookup_extended(trees->resolved, directory, NULL, &project))
        return project;

    g_autofree char *path = g_strdup(directory);
    for (char *end = strchr(path, '\0'); end && !project; end = strrchr(path, '/')) {
        *end = '\0';
        project = g_hash_table_lookup(trees->declared, path);
        if (!project)
            project = g_hash_table_lookup(trees->projects, path);
    }
    g_hash_table_insert(trees->resolved, g_strdup(directory), project);
    return project;
}

void cmake_trees_assign(CMakeTrees *trees, Job *job)
{
    Target *target = job->output ? target_around(trees, job->output) : NULL;

    if (!target)
        target = recipes_find(trees->recipes, job);
    if (target) {
        job->target = target->name;
        job->project = target->external ? target->name : project_around(trees, target->binary_directory);
        return;
    }

    g_autofree char *output_directory = job->output ? g_path_get_dirname(job->output) : NULL;
    job->project = project_around(trees, output_directory);
    if (!job->project)
        job->project = project_around(trees, job->directory);
}

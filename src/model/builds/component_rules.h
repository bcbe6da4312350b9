/* A user's rules for putting jobs into components, in either of two forms:
 *
 *     solver = src/solver, *.f90           [artifacts.solver]
 *
 * The second is TheRock's BUILD_TOPOLOGY.toml, whose artifacts match the directories that they are built in
 * (as their descriptors say), or else whole elements of a path by their names. */
#pragma once

#include <glib.h>

#include "model/builds/path_glob.h"

enum { RULES_MOST_BYTES = 4 << 20, RULES_MOST = 10000 };

/* One glob of a line, or one artifact. */
typedef struct {
    char *component;
    char *text;     /* as the user wrote it; NULL for a component that is only declared */
    PathGlob *glob; /* NULL for an artifact too */
    int line;
} ComponentRule;

typedef struct ComponentRules {
    char *text; /* the whole file, in UTF-8 with plain line ends; then a topology's directories */
    bool is_topology;
    GArray *list;            /* of ComponentRule, in the order of the file */
    GHashTable *directories; /* in lower case, to the name of the artifact that is built there */
} ComponentRules;

/* Reads a file, or a pipe, in UTF-8 or UTF-16. An error names the line at fault. */
ComponentRules *component_rules_read(const char *path, GError **error);

/* The same of SIZE bytes in memory, which errors call NAME. */
ComponentRules *component_rules_parse(const char *bytes, size_t size, const char *name, GError **error);

void component_rules_free(ComponentRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ComponentRules, component_rules_free)

/* What an experiment keeps of them: valid UTF-8 that parses to the same rules on the same lines. */
static inline const char *component_rules_text(const ComponentRules *rules)
{
    return rules->text;
}

static inline const ComponentRule *component_rule(const ComponentRules *rules, guint index)
{
    return &g_array_index(rules->list, ComponentRule, index);
}

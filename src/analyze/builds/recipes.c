#include "analyze/builds/recipes.h"

#include "analyze/builds/shell_steps.h"
#include "analyze/builds/tools.h"

struct Recipes {
    GHashTable *by_output;
    GHashTable *by_step; /* what several recipes run maps to NULL */
};

typedef struct {
    const Recipes *recipes;
    void *recipe;
} Visit;

Recipes *recipes_new(void)
{
    Recipes *recipes = g_new(Recipes, 1);

    recipes->by_output = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recipes->by_step = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return recipes;
}

void recipes_free(Recipes *recipes)
{
    g_hash_table_unref(recipes->by_output);
    g_hash_table_unref(recipes->by_step);
    g_free(recipes);
}

void recipes_add_output(Recipes *recipes, const char *directory, const char *path, void *recipe)
{
    g_hash_table_insert(recipes->by_output, g_canonicalize_filename(path, directory), recipe);
}

/* The program counts without its directory, which a search of PATH may have added. */
static char *step_key(const char *directory, char **words)
{
    g_autofree char *arguments = g_strjoinv("\n", words + 1);

    return g_strjoin("\n", directory, tool_name(words[0]), arguments, NULL);
}

static void add_step(const char *directory, char **words, void *context)
{
    Visit *visit = context;
    char *key = step_key(directory, words);
    void *known;
    bool shared =
        g_hash_table_lookup_extended(visit->recipes->by_step, key, NULL, &known) && known != visit->recipe;

    g_hash_table_insert(visit->recipes->by_step, key, shared ? NULL : visit->recipe);
}

void recipes_add_command(Recipes *recipes, const char *directory, const char *line, void *recipe)
{
    shell_steps_visit(line, directory, add_step, &(Visit){recipes, recipe});
}

static void find_step(const char *directory, char **words, void *context)
{
    Visit *visit = context;

    /* The kernel puts a script's interpreter, and perhaps an option, before its words. */
    for (int skipped = 0; !visit->recipe && skipped <= 2 && words[skipped]; skipped++) {
        g_autofree char *key = step_key(directory, words + skipped);
        visit->recipe = g_hash_table_lookup(visit->recipes->by_step, key);
    }
}

void *recipes_find(const Recipes *recipes, const Job *job)
{
    Visit visit = {recipes, job->output ? g_hash_table_lookup(recipes->by_output, job->output) : NULL};

    if (g_hash_table_size(recipes->by_step) == 0)
        return visit.recipe;
    if (!visit.recipe && job->recipe && job->recipe_directory)
        shell_steps_visit(job->recipe, job->recipe_directory, find_step, &visit);
    if (!visit.recipe && job->command && job->directory)
        shell_steps_visit(job->command, job->directory, find_step, &visit);
    return visit.recipe;
}

/* A build.ninja, which is also every file that it includes, and the commands in it. */
#include "analyze/builds/ninja.h"
#include "fuzz.h"

static const char *manifest;

static char *read_manifest(const char *directory G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
    return g_strdup(manifest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *with_edge = g_strconcat("rule r\n command = $in $c\nbuild o: r ", text, NULL);

    manifest = size % 2 ? text : with_edge;

    g_autoptr(NinjaGraph) graph = ninja_graph_read("/build", read_manifest);
    Recipes *recipes = recipes_new();
    for (Id id = 0; graph && id < (Id)graph->edges->len; id++) {
        NinjaEdge *edge = ninja_edge(graph, id);

        g_assert(edge->id == id && edge->outputs->len > 0 && edge->order_only <= edge->inputs->len);
        ninja_add_recipe(graph, edge, recipes, edge);
    }
    recipes_free(recipes);
    return 0;
}

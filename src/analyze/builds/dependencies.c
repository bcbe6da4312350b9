/* Jobs are taken in the order of their starts. Of all that a job waited for, only the one at the end of the
 * longest chain is kept, so a phony edge between N jobs and M others costs N + M.
 *
 * Where no graph tells, a job waited for those that made the files it names, and for the one whose end let it
 * start. */
#include "analyze/builds/dependencies.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/builds/ninja.h"
#include "analyze/builds/tree.h"
#include "analyze/numbering.h"

typedef struct Node Node;

typedef struct {
    NinjaGraph *ninja;
    Node *nodes; /* by edge */
    bool started;
    Id gate; /* the last job of its project before its first: the step that configured it */
} Graph;

/* What we learn of an edge. */
struct Node {
    Graph *graph;
    const NinjaEdge *edge;
    Id job;       /* the latest that carried it out */
    Id longest;   /* the job that ends the longest chain among its inputs */
    guint inputs; /* how many of them were looked at */
    bool entered;
    bool after_nested; /* it waits for a nested build, whose jobs are not in this graph */
};

typedef struct {
    int64_t time_ns;
    Id job;
} End;

typedef struct {
    Build *build;
    GPtrArray *graphs;
    Recipes *recipes;
    GHashTable *makers; /* output → the latest job so far that made it */
    GHashTable *latest; /* project → its latest job so far */
    int64_t *chain_ns;  /* by job: the longest chain that ends with it */
    End *ends;          /* in order of time */
    Id ended;           /* how many of them precede the current job's start */
    Id peak;            /* the most jobs at once */
    Id barrier;         /* the last job for whose end the build had run dry */
    Id job, longest;    /* the current job, and the best of its prerequisites so far */
} Search;

static Id longer(const Search *search, Id first, Id second)
{
    return first == NONE || (second != NONE && search->chain_ns[second] > search->chain_ns[first]) ? second
                                                                                                   : first;
}

static void consider(Search *search, Id prerequisite)
{
    if (prerequisite != NONE && prerequisite < search->job &&
        build_job(search->build, prerequisite)->end_ns <= build_job(search->build, search->job)->start_ns)
        search->longest = longer(search, search->longest, prerequisite);
}

static Id job_under(GHashTable *table, const char *key)
{
    return key ? id_find(table, key) : NONE;
}

/* From ninja's graphs */

static void free_graph(void *pointer)
{
    Graph *graph = pointer;

    ninja_graph_free(graph->ninja);
    g_free(graph->nodes);
    g_free(graph);
}

static void read_graphs(Search *search)
{
    g_autoptr(GPtrArray) directories = tree_directories(search->build);

    for (guint i = 0; i < directories->len; i++) {
        NinjaGraph *ninja = ninja_graph_read(directories->pdata[i], tree_read);
        if (!ninja)
            continue;

        Graph *graph = g_new(Graph, 1);
        *graph = (Graph){ninja, g_new(Node, ninja->edges->len)};
        g_ptr_array_add(search->graphs, graph);
        for (Id id = 0; id < (Id)ninja->edges->len; id++) {
            graph->nodes[id] = (Node){graph, ninja_edge(ninja, id), .job = NONE, .longest = NONE};
            ninja_add_recipe(ninja, ninja_edge(ninja, id), search->recipes, &graph->nodes[id]);
        }
    }
}

static void notice_build_tool(const char *directory G_GNUC_UNUSED, char **words, void *found)
{
    static const char *const signs[] = {"--build", "make", "gmake", "ninja", "cargo", NULL};

    for (; *words; words++)
        *(bool *)found |= g_strv_contains(signs, basename(*words));
}

/* Such an edge is a container. It has a job only if its command goes on, as to touch a stamp. */
static bool runs_nested_build(const Node *node)
{
    bool found = false;

    if (node->edge->command)
        shell_steps_visit(node->edge->command, node->graph->ninja->directory, notice_build_tool, &found);
    return found;
}

/* Walks the inputs of START, through edges that ran no job. The stack is explicit, as chains can be long. */
static void resolve(const Search *search, Node *start)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();

    start->entered = true;
    start->after_nested |= runs_nested_build(start);
    for (g_ptr_array_add(stack, start); stack->len > 0;) {
        Node *node = stack->pdata[stack->len - 1];
        if (node->inputs == node->edge->inputs->len) {
            g_ptr_array_remove_index(stack, stack->len - 1);
            continue;
        }

        const NinjaEdge *edge = ninja_producer(node->graph->ninja, node->edge, node->inputs);
        Node *input = edge ? &node->graph->nodes[edge->id] : NULL;
        if (input && !input->entered) {
            input->entered = true;
            input->after_nested = runs_nested_build(input);
            g_ptr_array_add(stack, input);
            continue;
        }
        if (input) {
            node->longest = longer(search, node->longest, input->job != NONE ? input->job : input->longest);
            node->after_nested |= input->job == NONE && input->after_nested;
        }
        node->inputs++;
    }
}

/* Returns whether the graph tells all that the job waited for. */
static bool consider_graph(Search *search, Node *node)
{
    Id previous = job_under(search->latest, build_job(search->build, search->job)->project);

    if (!node->graph->started)
        node->graph->gate = previous;
    node->graph->started = true;
    resolve(search, node);
    consider(search, node->graph->gate);
    if (node->after_nested && build_job(search->build, search->job)->kind == JOB_OTHER)
        consider(search, previous);
    consider(search, node->longest);
    consider(search, node->job);
    node->job = search->job;
    return !node->after_nested;
}

/* Inferred */

static int compare_ends(const void *first, const void *second)
{
    const End *a = first, *b = second;

    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns) : a->job - b->job;
}

/* Moves on to the start of JOB, and returns how many others are running then. */
static Id advance(Search *search, Id job)
{
    while (search->ended < job &&
           search->ends[search->ended].time_ns <= build_job(search->build, job)->start_ns)
        search->ended++;
    return job - search->ended;
}

static void order_ends(Search *search)
{
    Id count = rows_in(search->build->jobs);

    for (Id id = 0; id < count; id++)
        search->ends[id] = (End){build_job(search->build, id)->end_ns, id};
    qsort(search->ends, (size_t)count, sizeof(End), compare_ends);
    for (Id id = 0; id < count; id++) {
        Id running = advance(search, id) + 1;
        search->peak = MAX(search->peak, running);
    }
    search->ended = 0;
}

static void consider_arguments(const char *directory, char **words, void *context)
{
    Search *search = context;

    for (; *words; words++) {
        if (**words != '-') {
            g_autofree char *path = g_canonicalize_filename(*words, directory);
            consider(search, job_under(search->makers, path));
        }
    }
}

/* While the build is busy, a compile or a link that starts upon another job's end has most likely waited for
 * its slot. What other jobs read is not known, so they are taken to have waited for the job itself. */
static void infer(Search *search)
{
    const Job *job = build_job(search->build, search->job);
    bool busy = 2 * advance(search, search->job) >= search->peak;
    Id last_ended = search->ended > 0 ? search->ends[search->ended - 1].job : NONE;

    if (!busy)
        search->barrier = last_ended;
    consider(search, job->kind == JOB_OTHER ? last_ended : search->barrier);
    consider(search, job_under(search->makers, job->source));
    if (job->kind != JOB_COMPILE && job->command && job->directory)
        shell_steps_visit(job->command, job->directory, consider_arguments, search);
}

/* Returns how many jobs were found in a graph. */
static Id link_jobs(Search *search)
{
    const Graph *outermost = NULL;
    Id found = 0;

    for (Id id = 0; id < rows_in(search->build->jobs); id++) {
        const Job *job = build_job(search->build, id);
        Node *node = recipes_find(search->recipes, job);

        search->job = id;
        search->longest = NONE;
        found += node != NULL;
        if (node && !outermost)
            outermost = node->graph;
        /* A later graph does not say what its first jobs waited for. */
        if (!node || !consider_graph(search, node) || (node->graph != outermost && search->longest == NONE))
            infer(search);

        search->chain_ns[id] = job->end_ns - job->start_ns;
        if (search->longest != NONE) {
            search->chain_ns[id] += search->chain_ns[search->longest];
            build_add_dependency(search->build, &(Dependency){id, search->longest});
        }
        if (job->project)
            id_remember(search->latest, job->project, id);
        if (job->output)
            id_remember(search->makers, job->output, id);
    }
    return found;
}

void dependencies_find(Build *build)
{
    Id count = rows_in(build->jobs);

    if (count == 0)
        return;

    g_autoptr(GPtrArray) graphs = g_ptr_array_new_with_free_func(free_graph);
    g_autoptr(GHashTable) makers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree int64_t *chain_ns = g_new0(int64_t, count);
    g_autofree End *ends = g_new(End, count);
    Search search = {build, graphs, recipes_new(), makers, latest, chain_ns, ends, .barrier = NONE};

    read_graphs(&search);
    order_ends(&search);
    build_overview(build)->dependencies =
        link_jobs(&search) > count / 2 ? DEPENDENCIES_FROM_NINJA : DEPENDENCIES_INFERRED;
    recipes_free(search.recipes);
}

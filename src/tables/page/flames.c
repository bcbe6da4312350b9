/* The flame graph's tables. Each metric has three: its frames, the tree of them, and each lane's part of the
 * tree. web/views/flames_tree.js reads them. */
#include "model/run/call_tree.h"
#include "model/run/metric_model.h"
#include "model/run/names.h"
#include "tables/page/run_parts.h"

enum {
    KEPT_NODES = 2500,
    LESSER_METRIC = 5, /* another metric gets this much less room than CPU time */

    /* A lane's time is counted in steps: as many as fit in the larger of these two sizes. */
    MOST_STEPS = 1 << 20,
    BYTES_FOR_ALL_LANES = 160000,
    BYTES_FOR_A_LANE = 600,
};

static const Column METRIC_COLUMNS[] = {
    TEXT_COLUMN("name", "Name", "Name", SHOWN | IS_LABEL, "as in --metric"),
    TEXT_COLUMN("unit", "Unit", "Unit", SHOWN, "s, bytes or count"),
    TEXT_COLUMN("help", "Meaning", "Meaning", SHOWN, "what it measures"),
    TEXT_COLUMN("suffix", "Suffix", "Suffix", SHOWN, "ends the names of its tables"),
};

static const Column FRAME_COLUMNS[] = {
    TEXT_COLUMN("name", "Name", "Name", SHOWN | IS_LABEL, "of the function, inlined call or loop"),
    TEXT_COLUMN("label", "Label", "Label", SHOWN, "a shorter name, if there is one"),
    TEXT_COLUMN("kind", "Kind", "Kind", SHOWN, "what the frame stands for"),
    TEXT_COLUMN("module", "Module", "Module", SHOWN, "the executable or library that holds it"),
    TEXT_COLUMN("id", "Id", "Id", SHOWN, "of the loop or function"),
};

static const Column NODE_COLUMNS[] = {
    INTEGER_COLUMN("frame", "Frame", "Frame", SHOWN, "a row of chart-flame-frames"),
    TEXT_COLUMN("category", "Category", "Category", SHOWN, "of its own time"),
    INTEGER_COLUMN("self", "Own", "Own", SHOWN, "over all threads, without its children; a time in µs"),
};

static const Column LANE_COLUMNS[] = {
    REAL_COLUMN("total", "Total", "Total", NULL, SHOWN, "in the unit of chart-flame-metrics"),
    INTEGER_COLUMN("steps", "Steps", "Steps", SHOWN, "the equal parts into which the lane's time is divided"),
    TEXT_COLUMN("nodes", "Nodes", "Nodes", SHOWN, "the steps in each row of chart-flames, packed"),
};

static const char *const KINDS[] = {
    [CALL_FUNCTION] = "function", [CALL_INLINED] = "inlined",     [CALL_LOOP] = "loop",
    [CALL_KERNEL] = "kernel",     [CALL_TRUNCATED] = "truncated", [CALL_UNSAMPLED] = "unsampled",
    [CALL_RARE] = "rare",
};

typedef struct {
    const RunPage *run;
    const RunModel *model;
    const char *suffix; /* of its tables' names */
    int shrink;         /* divides its room */
} Graph;

static Table *add_table(const Graph *graph, const char *name, const Column *columns, size_t count)
{
    Table *table = table_new(name, "Flame graph", columns, count);

    table->name = table_keep(table, "%s%s", name, graph->suffix);
    return page_add(graph->run->page, table);
}

static void add_frame(Table *table, const FlatProfile *flat, const CallFrame *frame)
{
    table_add_row(table, (RowShape){0});
    page_set_name(table, "name", frame->name);
    table_lend_text(table, "kind", KINDS[frame->kind]);
    if (frame->hotspot == NONE)
        return;

    const Run *run = flat->model->run;
    const Hotspot *hotspot = &flat->hotspots[frame->hotspot];
    g_autofree char *id = hotspot_id(run, hotspot);
    g_autofree char *label = function_short_name(&(Function){.name = frame->name});

    table_set_text(table, "id", id);
    table_set_text(table, "module", flat_profile_module(flat, hotspot));
    if (frame->kind != CALL_LOOP && strcmp(label, frame->name) != 0)
        page_set_name(table, "label", label);
}

/* The row of each node when they are listed depth first. The caller frees them. */
static Id *find_rows(const CallTree *tree)
{
    const Id count = rows_in(tree->nodes);
    g_autofree Id *below = g_new0(Id, count);
    g_autofree Id *next_child = g_new0(Id, count);
    Id *rows = g_new0(Id, count), next_root = 0;

    for (Id id = count - 1; id >= 0; id--)
        if (call_tree_node(tree, id)->parent != NONE)
            below[call_tree_node(tree, id)->parent] += below[id] + 1;
    for (Id id = 0; id < count; id++) {
        const Id parent = call_tree_node(tree, id)->parent;
        Id *next = parent == NONE ? &next_root : &next_child[parent];

        rows[id] = *next;
        next_child[id] = *next + 1;
        *next += below[id] + 1;
    }
    return rows;
}

static Table *add_nodes(const Graph *graph, const CallTree *tree, const Id *order)
{
    Table *frames = add_table(graph, "chart-flame-frames", FRAME_COLUMNS, G_N_ELEMENTS(FRAME_COLUMNS));
    Table *nodes = add_table(graph, "chart-flames", NODE_COLUMNS, G_N_ELEMENTS(NODE_COLUMNS));
    g_autofree Id *frame_numbers = g_new0(Id, tree->frames->len); /* from 1 */
    g_autofree int *depths = g_new0(int, tree->nodes->len);
    const int64_t step = metric_is_time(graph->model->metric) ? 1000 : 1;
    int64_t sum_ns = 0;

    nodes->branch = "▼";
    for (Id row = 0; row < rows_in(tree->nodes); row++) {
        const CallNode *node = call_tree_node(tree, order[row]);

        if (!frame_numbers[node->frame]) {
            add_frame(frames, tree->flat, call_tree_frame(tree, node->frame));
            frame_numbers[node->frame] = rows_in(frames->rows);
        }
        depths[order[row]] = node->parent == NONE ? 0 : depths[node->parent] + 1;
        table_add_row(nodes, (RowShape){depths[order[row]]});
        table_set_integer(nodes, "frame", frame_numbers[node->frame] - 1);
        table_set_text(nodes, "category", graph->model->categories[node->category].name);
        table_set_integer(nodes, "self", (sum_ns + node->self_ns) / step - sum_ns / step);
        sum_ns += node->self_ns;
    }
    return nodes;
}

/* In the digits of base 64: five bits each, the lowest first, and the sixth bit if more follow. */
static void pack_number(GString *text, int64_t number)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (; number >= 32; number /= 32)
        g_string_append_c(text, DIGITS[32 + number % 32]);
    g_string_append_c(text, DIGITS[number]);
}

/* An even number 2n gives the next row n + 1 steps, and an odd one 2n + 1 skips n + 1 rows.
 *
 * It is the running sum that is rounded. A subtree's rows follow each other, so the total of every frame is
 * within one step of the truth, however few steps there are. */
static char *pack_lane(const Tally *tally, const Id *order, Id count, int64_t steps)
{
    GString *text = g_string_new(NULL);
    int64_t lane_ns = 0, sum_ns = 0, given = 0;
    Id next = 0;

    for (guint i = 0; i < tally->ids->len; i++)
        lane_ns += tally->ns[tally_id(tally, i)];
    for (Id row = 0; row < count; row++) {
        if (!tally->ns[order[row]])
            continue;
        sum_ns += tally->ns[order[row]];

        const int64_t due = llround((double)sum_ns / (double)lane_ns * (double)steps) - given;

        if (due == 0)
            continue;
        if (row > next)
            pack_number(text, 2 * (int64_t)(row - next) - 1);
        pack_number(text, 2 * (due - 1));
        given += due;
        next = row + 1;
    }
    return g_string_free(text, false);
}

static void add_lane(Table *table, const Tally *tally, const Id *order, Id count, size_t room)
{
    int64_t steps = MOST_STEPS;
    g_autofree char *packed = pack_lane(tally, order, count, steps);

    while (strlen(packed) > room) {
        g_free(packed);
        packed = pack_lane(tally, order, count, steps /= 2);
    }
    table_add_row(table, (RowShape){0});
    table_set_integer(table, "steps", steps);
    table_set_text(table, "nodes", packed);
}

static void add_lanes(const Graph *graph, const CallTree *tree, const Id *order)
{
    const RunPage *run = graph->run;
    const RunModel *model = graph->model;
    const Id *lane_of = run->lanes.of_thread;
    const size_t room = MAX(BYTES_FOR_ALL_LANES / MAX(run->lanes.count, 1), BYTES_FOR_A_LANE) / graph->shrink;
    Table *table = add_table(graph, "chart-flame-lanes", LANE_COLUMNS, G_N_ELEMENTS(LANE_COLUMNS));
    g_autoptr(Tally) tally = tally_new(rows_in(tree->nodes));
    int64_t total = 0;

    for (int i = 0; i < model->totals.threads; i++) {
        const Id thread = model->thread_order[i];

        call_tree_tally_thread(tree, thread, tally);
        total += model->threads[thread].cpu_ns;
        if (i + 1 == model->totals.threads || lane_of[model->thread_order[i + 1]] != lane_of[thread]) {
            add_lane(table, tally, order, rows_in(tree->nodes), room);
            table_set_real(table, "total", metric_amount(model->metric, total));
            tally_reset(tally);
            total = 0;
        }
    }
}

static void add_graph(const Graph *graph, Table *metrics)
{
    const Metric *metric = graph->model->metric;
    g_autoptr(CallTree) tree = call_tree_new(graph->model->flat);
    const bool pruned = call_tree_prune(tree, KEPT_NODES / graph->shrink);
    g_autofree Id *rows = find_rows(tree);
    g_autofree Id *order = g_new0(Id, tree->nodes->len);

    for (Id id = 0; id < rows_in(tree->nodes); id++)
        order[rows[id]] = id;

    Table *nodes = add_nodes(graph, tree, order);

    if (pruned)
        nodes->note =
            "To keep the page small, the lightest call paths are merged into “(rare calls)”, and the "
            "lightest loops and inlined calls into what holds them.";
    add_lanes(graph, tree, order);
    table_add_row(metrics, (RowShape){0});
    table_set_text(metrics, "name", metric ? metric->name : METRIC_CPU);
    table_set_text(metrics, "unit", metric_unit(metric));
    table_set_text(metrics, "help", metric ? metric->help : "CPU time");
    table_set_text(metrics, "suffix", graph->suffix);
}

void page_add_flames(const RunPage *run)
{
    Table *metrics = page_add(run->page, table_new("chart-flame-metrics", "Flame graph", METRIC_COLUMNS,
                                                   G_N_ELEMENTS(METRIC_COLUMNS)));

    add_graph(&(Graph){run, run->model, "", 1}, metrics);
    for (Id id = 0; id < rows_in(run->model->run->metrics); id++) {
        g_autoptr(MetricModel) model = metric_model_new(run->model, id, NULL);

        if (model->totals.cpu_ns > 0)
            add_graph(&(Graph){run, model, table_keep(metrics, "-%d", id), LESSER_METRIC}, metrics);
    }
}

#include "model/run/call_tree.h"

#include "model/run/names.h"

/* Frames and nodes */

/* Frames without a NAME are told apart by their hotspot alone, and are named by the caller. */
static Id find_frame(CallTree *tree, CallKind kind, Id hotspot, const char *name)
{
    const CallFrame frame = {kind, name ? g_string_chunk_insert_const(tree->names, name) : NULL, hotspot};
    const Id id =
        numbering_add(&tree->frame_numbers, (uint64_t)kind << 32 | (uint32_t)hotspot, (uintptr_t)frame.name);

    return id < rows_in(tree->frames) ? id : call_tree_add_frame(tree, &frame);
}

static Id hotspot_frame(CallTree *tree, const Hotspot *hotspot)
{
    const FlatProfile *flat = tree->flat;
    const Id id = find_frame(tree, hotspot->loop == NONE ? CALL_FUNCTION : CALL_LOOP,
                             (Id)(hotspot - flat->hotspots), NULL);
    CallFrame *frame = call_tree_frame(tree, id);

    if (hotspot->loop == NONE) {
        frame->name = flat_profile_name(flat, hotspot);
    } else if (!frame->name) {
        g_autofree char *name = loop_short_name(flat, hotspot);

        frame->name = g_string_chunk_insert(tree->names, name);
    }
    return id;
}

static Id find_child(CallTree *tree, Id parent, Id frame, Id category)
{
    const Id id =
        numbering_add(&tree->node_numbers, (uint64_t)category << 32 | (uint32_t)frame, (uint64_t)parent);

    return id < rows_in(tree->nodes) ? id : call_tree_add_node(tree, &(CallNode){parent, frame, category});
}

/* Merging the stacks */

/* Whether the inlined call that holds SITE holds INNER too. */
static bool call_holds(const Run *run, const Site *site, Id inner)
{
    for (; inner != NONE; inner = run_site(run, inner)->parent)
        if (run_site(run, inner)->parent == site->parent &&
            !g_strcmp0(run_site(run, inner)->function, site->function))
            return true;
    return false;
}

/* Appends the frames around the instruction at which STACK ends, innermost first. A loop's place among the
 * inlined calls follows from its head alone, so that it stays in one piece. */
static void list_frames(CallTree *tree, Id stack, GArray *frames)
{
    const FlatProfile *flat = tree->flat;
    const Run *run = flat->model->run;
    Id site = run_location(run, run_stack(run, stack)->location)->site;

    for (Id id = flat_profile_hotspot_at(flat, stack); id != NONE; id = flat->hotspots[id].parent) {
        const Hotspot *hotspot = &flat->hotspots[id];
        const Id head = hotspot->loop == NONE ? NONE : run_loop(run, hotspot->loop)->site;
        Id frame;

        for (; site != NONE; site = run_site(run, site)->parent) {
            const Site *call = run_site(run, site);

            if (call->parent == NONE || call_holds(run, call, head))
                break;
            frame = find_frame(tree, CALL_INLINED, hotspot->function, call->function ? call->function : "?");
            g_array_append_val(frames, frame);
        }
        frame = hotspot_frame(tree, hotspot);
        g_array_append_val(frames, frame);
        site = head == NONE ? site : head;
    }
}

static Id others_category(const CallTree *tree)
{
    return tree->flat->model->category_count - 1;
}

static Id find_caller(CallTree *tree, const Stack *stack)
{
    if (stack->parent != NONE)
        return tree->of_stack[stack->parent].user;
    if (stack->end == STACK_COMPLETE)
        return NONE;

    g_autofree char *name = unknown_callers_name(stack->end);

    return find_child(tree, NONE, find_frame(tree, CALL_TRUNCATED, NONE, name), others_category(tree));
}

/* Only those with time beneath them: the others belong to other metrics. */
static void place_stacks(CallTree *tree)
{
    const RunModel *model = tree->flat->model;
    g_autofree bool *is_used = g_new0(bool, model->run->stacks->len);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(Id));

    for (Id row = 0; row < rows_in(model->run->stack_times); row++)
        run_mark_callers(model->run, run_stack_time(model->run, row)->stack, is_used);
    for (Id stack = 0; stack < rows_in(model->run->stacks); stack++) {
        if (!is_used[stack])
            continue;

        Id node = find_caller(tree, run_stack(model->run, stack));

        list_frames(tree, stack, g_array_set_size(frames, 0));
        for (guint i = frames->len; i-- > 0;)
            node = find_child(tree, node, g_array_index(frames, Id, i), model->stacks[stack].user_category);
        tree->of_stack[stack] = (StackNodes){node, NONE};
    }
}

static void add_times(CallTree *tree)
{
    const RunModel *model = tree->flat->model;
    const Id kernel = find_frame(tree, CALL_KERNEL, NONE, "(kernel)");

    for (Id row = 0; row < rows_in(model->run->stack_times); row++) {
        const StackTime *time = run_stack_time(model->run, row);
        StackNodes *nodes = &tree->of_stack[time->stack];

        if (!run_model_counts(model, time->thread))
            continue;
        call_tree_node(tree, nodes->user)->self_ns += time->user_ns;
        if (time->kernel_ns > 0) {
            nodes->kernel = find_child(tree, nodes->user, kernel, model->stacks[time->stack].kernel_category);
            call_tree_node(tree, nodes->kernel)->self_ns += time->kernel_ns;
        }
    }
    tree->unsampled = find_child(tree, NONE, find_frame(tree, CALL_UNSAMPLED, NONE, model->unsampled_name),
                                 others_category(tree));
    call_tree_node(tree, tree->unsampled)->self_ns = model->totals.unsampled_ns;
}

CallTree *call_tree_new(const FlatProfile *flat)
{
    CallTree *tree = g_new0(CallTree, 1);

    tree->flat = flat;
    tree->frames = g_array_new(false, false, sizeof(CallFrame));
    tree->nodes = g_array_new(false, false, sizeof(CallNode));
    tree->of_stack = g_new0(StackNodes, flat->model->run->stacks->len);
    tree->names = g_string_chunk_new(1 << 12);
    place_stacks(tree);
    add_times(tree);
    return tree;
}

void call_tree_free(CallTree *tree)
{
    g_array_unref(tree->frames);
    g_array_unref(tree->nodes);
    g_free(tree->of_stack);
    numbering_clear(&tree->frame_numbers);
    numbering_clear(&tree->node_numbers);
    g_string_chunk_free(tree->names);
    g_free(tree);
}

void call_tree_path(const CallTree *tree, Id node, GArray *frames)
{
    guint depth = 0;

    for (Id id = node; id != NONE; id = call_tree_node(tree, id)->parent)
        depth++;
    g_array_set_size(frames, depth);
    for (Id id = node; id != NONE; id = call_tree_node(tree, id)->parent)
        g_array_index(frames, Id, --depth) = call_tree_node(tree, id)->frame;
}

void call_tree_tally_thread(const CallTree *tree, Id thread, Tally *tally)
{
    const RunModel *model = tree->flat->model;
    const ThreadModel *times = &model->threads[thread];

    for (Id row = times->first_time; row < times->end_time; row++) {
        const StackTime *time = run_stack_time(model->run, row);

        if (time->user_ns > 0)
            tally_add(tally, tree->of_stack[time->stack].user, time->user_ns);
        if (time->kernel_ns > 0)
            tally_add(tally, tree->of_stack[time->stack].kernel, time->kernel_ns);
    }
    if (times->unsampled_ns > 0)
        tally_add(tally, tree->unsampled, times->unsampled_ns);
}

/* Pruning */

static int compare_weights(gconstpointer first, gconstpointer second, gpointer weights)
{
    return COMPARE(((int64_t *)weights)[*(const Id *)second], ((int64_t *)weights)[*(const Id *)first]);
}

/* The nodes with time beneath them, heaviest first, and so each after its parent. A node weighs its mean time
 * and its largest in any thread: what one rank in thousands does alone is worth seeing. */
static GArray *rank_nodes(const CallTree *tree)
{
    const RunModel *model = tree->flat->model;
    g_autofree int64_t *weights = g_new0(int64_t, tree->nodes->len);
    g_autoptr(Tally) tally = tally_new(rows_in(tree->nodes));
    GArray *ranked = g_array_new(false, false, sizeof(Id));

    for (int i = 0; i < model->totals.threads; i++) {
        tally_reset(tally);
        call_tree_tally_thread(tree, model->thread_order[i], tally);
        for (guint j = 0; j < tally->ids->len; j++)
            weights[tally_id(tally, j)] = MAX(weights[tally_id(tally, j)], tally->ns[tally_id(tally, j)]);
    }
    for (Id id = rows_in(tree->nodes) - 1; id >= 0; id--) {
        const CallNode *node = call_tree_node(tree, id);

        weights[id] += node->self_ns / MAX(model->totals.threads, 1);
        if (node->parent != NONE)
            weights[node->parent] += weights[id];
    }
    for (Id id = 0; id < rows_in(tree->nodes); id++)
        if (weights[id] > 0)
            g_array_append_val(ranked, id);
    g_array_sort_with_data(ranked, compare_weights, weights); /* stable */
    return ranked;
}

/* What becomes of a node of the whole tree. */
typedef struct {
    Id kept;     /* the new id of the nearest node that is kept, which may be itself; or NONE */
    Id function; /* the frame of the innermost function that was cut from its path; or NONE */
    Id heir;     /* the new node that takes its own time */
} Fate;

static Id find_heir(CallTree *tree, const CallNode *node, const Fate *fate, bool has_room)
{
    const CallKind kind = call_tree_frame(tree, node->frame)->kind;
    Id heir = fate->kept;

    if (fate->function != NONE)
        heir = find_child(tree, heir, find_frame(tree, CALL_RARE, NONE, "(rare calls)"), node->category);
    if (fate->function != NONE && has_room)
        heir = find_child(tree, heir, fate->function, node->category);
    if (kind == CALL_UNSAMPLED || (kind == CALL_KERNEL && (fate->function == NONE || has_room)))
        heir = find_child(tree, heir, node->frame, node->category);
    return heir;
}

static void follow_fates(CallTree *tree, const Fate *fates)
{
    for (Id stack = 0; stack < rows_in(tree->flat->model->run->stacks); stack++) {
        StackNodes *nodes = &tree->of_stack[stack];

        nodes->user = fates[nodes->user].heir;
        nodes->kernel = nodes->kernel == NONE ? NONE : fates[nodes->kernel].heir;
    }
    tree->unsampled = fates[tree->unsampled].heir;
}

bool call_tree_prune(CallTree *tree, Id kept)
{
    g_autoptr(GArray) ranked = rank_nodes(tree);
    g_autoptr(GArray) whole = tree->nodes;
    g_autofree Fate *fates = g_new0(Fate, whole->len);

    tree->nodes = g_array_new(false, false, sizeof(CallNode));
    numbering_clear(&tree->node_numbers);
    for (Id position = 0; position < rows_in(ranked); position++) {
        const Id id = g_array_index(ranked, Id, position);
        const CallNode *node = &g_array_index(whole, CallNode, id);
        Fate fate = node->parent == NONE ? (Fate){NONE, NONE} : fates[node->parent];

        if (position < kept)
            fate.kept = find_child(tree, fate.kept, node->frame, node->category);
        else if (call_tree_frame(tree, node->frame)->kind == CALL_FUNCTION)
            fate.function = node->frame;
        if (node->self_ns > 0) {
            fate.heir =
                position < kept ? fate.kept : find_heir(tree, node, &fate, rows_in(tree->nodes) < 2 * kept);
            call_tree_node(tree, fate.heir)->self_ns += node->self_ns;
        }
        fates[id] = fate;
    }
    follow_fates(tree, fates);
    return rows_in(ranked) > kept;
}

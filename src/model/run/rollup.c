#include "model/run/rollup.h"

#include "profile/pauses.h"

static void clear_rollup(gpointer rollup)
{
    g_free(((Rollup *)rollup)->category_ns);
}

static guint open_rollup(GArray *tree, const RunModel *model, Level level, Id thread)
{
    Rollup rollup = {level, thread, .peak_rss_kb = NONE,
                     .category_ns = g_new0(int64_t, model->category_count)};

    return g_array_append_val(tree, rollup)->len - 1;
}

/* The outermost level at which THREAD is the first of its kind, coming after PREVIOUS. */
static Level first_new_level(const Run *run, Id previous, Id thread)
{
    if (previous == NONE)
        return LEVEL_NODE;

    Id before = run_thread(run, previous)->process, now = run_thread(run, thread)->process;
    if (before == now)
        return LEVEL_THREAD;
    return run_process(run, before)->host == run_process(run, now)->host ? LEVEL_PROCESS : LEVEL_NODE;
}

static void measure_leaf(const RunModel *model, Rollup *leaf)
{
    const Thread *facts = run_thread(model->run, leaf->thread);

    leaf->busiest_ns = leaf->cpu_ns = model->threads[leaf->thread].cpu_ns;
    leaf->off_cpu_ns =
        MAX(pauses_measured_ns(model->run, facts->process, facts->start_ns, facts->end_ns) - leaf->cpu_ns, 0);
    leaf->waits = model->waiting->threads[leaf->thread];
    run_model_add_categories(model, leaf->thread, leaf->category_ns);
}

static void add_leaf(const RunModel *model, Rollup *sum, const Rollup *leaf)
{
    const Process *process = run_process(model->run, run_thread(model->run, leaf->thread)->process);

    sum->busiest_ns = MAX(sum->busiest_ns, leaf->cpu_ns);
    sum->cpu_ns += leaf->cpu_ns;
    sum->off_cpu_ns += leaf->off_cpu_ns;
    wait_times_add(&sum->waits, &leaf->waits);
    sum->peak_rss_kb = MAX(sum->peak_rss_kb, process->peak_rss_kb);
    for (Id category = 0; category < model->category_count; category++)
        sum->category_ns[category] += leaf->category_ns[category];
}

GArray *rollup_new(const RunModel *model)
{
    GArray *tree = g_array_new(false, false, sizeof(Rollup));
    guint path[LEVEL_THREAD + 1] = {0}; /* from the run down to the current thread */
    Id previous = NONE;

    g_array_set_clear_func(tree, clear_rollup);
    open_rollup(tree, model, LEVEL_RUN, model->totals.threads ? model->thread_order[0] : NONE);
    for (int i = 0; i < model->totals.threads; i++) {
        Id thread = model->thread_order[i];

        for (Level level = first_new_level(model->run, previous, thread); level <= LEVEL_THREAD; level++)
            path[level] = open_rollup(tree, model, level, thread);

        Rollup *leaf = &g_array_index(tree, Rollup, path[LEVEL_THREAD]);
        measure_leaf(model, leaf);
        for (Level level = LEVEL_RUN; level < LEVEL_THREAD; level++)
            add_leaf(model, &g_array_index(tree, Rollup, path[level]), leaf);
        previous = thread;
    }
    return tree;
}

/* The table `threads`: the time of a loop or function in each thread. */
#include "tables/focus/rows.h"

static const Column COLUMNS[] = {
    TEXT_COLUMN("thread", "Thread", "Thread", SHOWN | IS_LABEL | NOT_IN_DATA, "the thread, for people"),
    FOCUS_COLUMN,
    THREAD_COLUMNS(0),
    REAL_COLUMN("time_s", "Time (s)", "Time", "s", SHOWN, "the thread's CPU time in its own code"),
    REAL_COLUMN("callee_time_s", "Time in Callees (s)", "In callees", "s", SHOWN, "that in what it calls"),
    REAL_COLUMN("share_pct", "Share (%)", "Share", "%", SHOWN,
                "the thread's share of the time of all threads in it, with callees"),
    REAL_COLUMN("thread_pct", "Of the Thread (%)", "Of the thread", "%", SHOWN,
                "its share of the thread's CPU time, with callees"),
    INTEGER_COLUMN("samples", "Samples", "Samples", SHOWN, "the thread's samples in its own code"),
    INTEGER_COLUMN("callee_samples", "Samples in Callees", "Callee samples", 0, "those in what it calls"),
};

typedef struct {
    Id thread;
    Heat heat;
} Part;

static int compare_parts(gconstpointer first, gconstpointer second)
{
    return COMPARE(heat_ns(&((const Part *)second)->heat), heat_ns(&((const Part *)first)->heat));
}

/* A thread that computes, but not here, has a row too: that is an imbalance. */
static void add_rows(Table *table, const Focus *focus, G_GNUC_UNUSED Audience audience)
{
    const RunModel *model = focus->model;
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(Part));

    for (int i = 0; i < model->totals.threads; i++) {
        const Part part = {model->thread_order[i], focus_heat_of_thread(focus, model->thread_order[i])};

        if (heat_ns(&part.heat) || model->threads[part.thread].computing)
            g_array_append_val(parts, part);
    }
    g_array_sort(parts, compare_parts);
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);

        focus_add_row(table, focus, &part->heat);
        table_take_text(table, "thread", run_model_thread_name(model, part->thread));
        columns_set_thread(table, model, part->thread);
        table_set_real(table, "thread_pct",
                       percent_of(heat_ns(&part->heat), model->threads[part->thread].cpu_ns));
    }
}

const TableType THREADS_TABLE = {
    .name = "threads",
    .heading = "Threads",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "its time in each thread, the slowest first",
    .of_focus = add_rows,
};

/* The table "chart-lanes": what a reader can choose among to filter the page. web/lanes.js reads it. */
#include <inttypes.h>

#include "views/columns.h"
#include "views/page/run_parts.h"

enum { MOST_THREAD_LANES = 1024, MOST_LANES = 4096 };

static const Column COLUMNS[] = {
    TEXT_COLUMN("name", "Name", "Name", SHOWN | IS_LABEL, "the thread, process or processes of the lane"),
    TEXT_COLUMN("process", "Process", "Process", SHOWN, "the same without the thread"),
    TEXT_COLUMN("thread", "Thread", "Thread", SHOWN, "the thread alone, if lanes are threads"),
    THREAD_COLUMNS(SHOWN),
    INTEGER_COLUMN("last_rank", "Last Rank", "Last rank", SHOWN, "of neighbouring processes, the last one's"),
    INTEGER_COLUMN("threads", "Threads", "Threads", SHOWN, "how many threads it holds"),
    {"cpu_s", "CPU Time (s)", "CPU s", "s", "their CPU time", COLUMN_REAL, 6, SHOWN},
};

static Id process_of(const RunView *view, Id thread)
{
    return run_thread(view->run, thread)->process;
}

static bool lanes_are_threads(const RunView *view)
{
    return view->totals.threads <= MOST_THREAD_LANES;
}

static Lanes assign_lanes(const RunView *view)
{
    const int processes_per_lane = (view->totals.processes + MOST_LANES - 1) / MOST_LANES;
    Lanes lanes = {.of_thread = g_new(Id, view->run->threads->len)};
    int processes = 0;

    for (Id thread = 0; thread < rows_in(view->run->threads); thread++)
        lanes.of_thread[thread] = NONE;
    for (int i = 0; i < view->totals.threads; i++) {
        const Id thread = view->thread_order[i];
        const bool starts_process = thread == view->processes[process_of(view, thread)].first_thread;

        if (lanes_are_threads(view) || (starts_process && processes++ % processes_per_lane == 0))
            lanes.count++;
        lanes.of_thread[thread] = lanes.count - 1;
    }
    return lanes;
}

static char *name_processes(const RunView *view, Id first, Id last)
{
    const int64_t rank = view->processes[first].rank, last_rank = view->processes[last].rank;
    const int64_t pid = run_process(view->run, first)->pid, last_pid = run_process(view->run, last)->pid;

    if (first == last)
        return rank != NONE ? g_strdup_printf("Rank %" PRId64, rank)
                            : g_strdup_printf("Process %" PRId64, pid);
    if (rank != NONE && last_rank != NONE)
        return g_strdup_printf("Ranks %" PRId64 "–%" PRId64, rank, last_rank);
    return g_strdup_printf("Processes %" PRId64 "–%" PRId64, pid, last_pid);
}

static void name_thread(Table *table, const RunView *view, Id thread, const char *process)
{
    const Thread *facts = run_thread(view->run, thread);
    const ProcessView *owner = &view->processes[facts->process];
    g_autofree char *name = facts->omp_thread != NONE
                                ? g_strdup_printf("OMP thread %" PRId64, facts->omp_thread)
                                : g_strdup_printf("Thread %" PRId64, facts->tid);

    columns_set_thread(table, view, thread);
    table_set_text(table, "thread", name);
    if (view->totals.processes == 1)
        table_set_text(table, "name", name);
    else if (owner->end_thread - owner->first_thread > 1)
        table_lend_text(table, "name", table_keep(table, "%s · %s", process, name));
}

static void add_lane(Table *table, const RunView *view, const Id *threads, int count)
{
    const Id first = process_of(view, threads[0]), last = process_of(view, threads[count - 1]);
    g_autofree char *process = name_processes(view, first, last);
    int64_t cpu_ns = 0;

    for (int i = 0; i < count; i++)
        cpu_ns += view->threads[threads[i]].cpu_ns;
    table_add_row(table, (RowShape){0});
    table_set_text(table, "name", process);
    table_set_text(table, "process", process);
    columns_set_process(table, view, first);
    table_set_integer(table, "last_rank", view->processes[last].rank);
    table_set_integer(table, "threads", count);
    table_set_real(table, "cpu_s", to_seconds(cpu_ns));
    if (lanes_are_threads(view))
        name_thread(table, view, threads[0], process);
}

void page_add_lanes(RunPage *run)
{
    const RunView *view = run->view;
    const Id *order = view->thread_order;
    Table *table =
        page_add(run->page, columns_new_table(view, "chart-lanes", "Lanes", COLUMNS, G_N_ELEMENTS(COLUMNS)));

    run->lanes = assign_lanes(view);
    for (int first = 0, end = 0; first < view->totals.threads; first = end) {
        while (end < view->totals.threads &&
               run->lanes.of_thread[order[end]] == run->lanes.of_thread[order[first]])
            end++;
        add_lane(table, view, order + first, end - first);
    }
    if (view->totals.processes > MOST_LANES)
        table->note = "The run has too many processes to choose one: neighbours are taken together.";
    else if (!lanes_are_threads(view))
        table->note = "The run has too many threads to choose one: those of a process are taken together.";
}

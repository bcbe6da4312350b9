/* The table "chart-lanes": what a reader can choose among to filter the page. web/lanes.js reads it. */
#include <inttypes.h>

#include "tables/page/run_parts.h"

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

static Id process_of(const RunModel *model, Id thread)
{
    return run_thread(model->run, thread)->process;
}

static bool lanes_are_threads(const RunModel *model)
{
    return model->totals.threads <= MOST_THREAD_LANES;
}

static Lanes assign_lanes(const RunModel *model)
{
    const int processes_per_lane = (model->totals.processes + MOST_LANES - 1) / MOST_LANES;
    Lanes lanes = {.of_thread = g_new(Id, model->run->threads->len),
                   .starts = g_new(int, model->totals.threads + 1)};
    int processes = 0;

    for (Id thread = 0; thread < rows_in(model->run->threads); thread++)
        lanes.of_thread[thread] = NONE;
    for (int i = 0; i < model->totals.threads; i++) {
        const Id thread = model->thread_order[i];
        const bool starts_process = thread == model->processes[process_of(model, thread)].first_thread;

        if (lanes_are_threads(model) || (starts_process && processes++ % processes_per_lane == 0))
            lanes.starts[lanes.count++] = i;
        lanes.of_thread[thread] = lanes.count - 1;
    }
    lanes.starts[lanes.count] = model->totals.threads;
    return lanes;
}

static char *name_processes(const RunModel *model, Id first, Id last)
{
    const int64_t rank = model->processes[first].rank, last_rank = model->processes[last].rank;
    const int64_t pid = run_process(model->run, first)->pid, last_pid = run_process(model->run, last)->pid;

    if (first == last)
        return rank != NONE ? g_strdup_printf("Rank %" PRId64, rank)
                            : g_strdup_printf("Process %" PRId64, pid);
    if (rank != NONE && last_rank != NONE)
        return g_strdup_printf("Ranks %" PRId64 "–%" PRId64, rank, last_rank);
    return g_strdup_printf("Processes %" PRId64 "–%" PRId64, pid, last_pid);
}

static void name_thread(Table *table, const RunModel *model, Id thread, const char *process)
{
    const Thread *facts = run_thread(model->run, thread);
    const ProcessModel *owner = &model->processes[facts->process];
    g_autofree char *name = facts->omp_thread != NONE
                                ? g_strdup_printf("OMP thread %" PRId64, facts->omp_thread)
                                : g_strdup_printf("Thread %" PRId64, facts->tid);

    columns_set_thread(table, model, thread);
    table_set_text(table, "thread", name);
    if (model->totals.processes == 1)
        table_set_text(table, "name", name);
    else if (owner->end_thread - owner->first_thread > 1)
        table_lend_text(table, "name", table_keep(table, "%s · %s", process, name));
}

static void add_lane(Table *table, const RunModel *model, const Id *threads, int count)
{
    const Id first = process_of(model, threads[0]), last = process_of(model, threads[count - 1]);
    g_autofree char *process = name_processes(model, first, last);
    int64_t cpu_ns = 0;

    for (int i = 0; i < count; i++)
        cpu_ns += model->threads[threads[i]].cpu_ns;
    table_add_row(table, (RowShape){0});
    table_set_text(table, "name", process);
    table_set_text(table, "process", process);
    columns_set_process(table, model, first);
    table_set_integer(table, "last_rank", model->processes[last].rank);
    table_set_integer(table, "threads", count);
    table_set_real(table, "cpu_s", to_seconds(cpu_ns));
    if (lanes_are_threads(model))
        name_thread(table, model, threads[0], process);
}

void page_add_lanes(RunPage *run)
{
    const RunModel *model = run->model;
    Table *table = page_add_chart(run->page, "chart-lanes", "Lanes", COLUMNS);

    run->lanes = assign_lanes(model);
    for (const int *start = run->lanes.starts; start < run->lanes.starts + run->lanes.count; start++)
        add_lane(table, model, model->thread_order + start[0], start[1] - start[0]);
    if (model->totals.processes > MOST_LANES)
        table->note = "The run has too many processes to choose one: neighbours are taken together.";
    else if (!lanes_are_threads(model))
        table->note = "The run has too many threads to choose one: those of a process are taken together.";
}

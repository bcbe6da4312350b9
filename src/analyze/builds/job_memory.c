/* A job's memory is the sum of its processes' samples.
 *
 * Samples miss peaks, and short processes altogether. The kernel knows the height of each process's peak, but
 * not its time. So a job's largest process is given its peak for one nanosecond: the last in which its
 * highest sample held, which for a process that only grows, as a compiler does, is its end. */
#include "analyze/builds/jobs.h"

static void add_missed_peaks(const Build *build, ProcessTree *tree)
{
    g_autofree bool *has_peak = g_new0(bool, build->jobs->len);

    for (Id id = 0; id < rows_in(tree->processes); id++) {
        const TreeProcess *process = tree_process(tree, id);

        if (process->job == NONE || has_peak[process->job] ||
            process->max_rss_kb != build_job(build, process->job)->max_rss_kb)
            continue;
        has_peak[process->job] = true;

        const int64_t missed_kb = process->max_rss_kb - process->crest_rss_kb;
        const int64_t end_ns = MIN(process->crest_end_ns, build_job(build, process->job)->end_ns);

        if (missed_kb > 0 && end_ns > process->start_ns)
            g_array_append_vals(tree->memory,
                                (MemoryChange[]){{end_ns - 1, missed_kb, id}, {end_ns, -missed_kb, id}}, 2);
    }
}

/* At one instant, what is freed comes first. */
static int by_time(const void *a, const void *b)
{
    const MemoryChange *x = a, *y = b;

    if (x->time_ns != y->time_ns)
        return x->time_ns > y->time_ns ? 1 : -1;
    return (x->change_kb > y->change_kb) - (x->change_kb < y->change_kb);
}

void jobs_trace_memory(Build *build, ProcessTree *tree)
{
    /* The latest row of each job, plus one; that of the build tools is first. */
    g_autofree Id *latest_rows = g_new0(Id, build->jobs->len + 1);

    add_missed_peaks(build, tree);
    g_array_sort(tree->memory, by_time);
    for (guint i = 0; i < tree->memory->len; i++) {
        const MemoryChange *change = &g_array_index(tree->memory, MemoryChange, i);
        const Id job = tree_process(tree, change->process)->job;
        JobMemory *latest = latest_rows[job + 1] ? build_memory(build, latest_rows[job + 1] - 1) : NULL;
        const JobMemory row = {job, change->time_ns, (latest ? latest->rss_kb : 0) + change->change_kb};

        if (job != NONE && row.time_ns >= build_job(build, job)->end_ns)
            continue;
        if (latest && latest->time_ns == row.time_ns)
            *latest = row;
        else
            latest_rows[job + 1] = build_add_memory(build, &row) + 1;
    }
}

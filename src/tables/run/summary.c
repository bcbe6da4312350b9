/* The table `summary`: a row for each figure that describes the run as a whole. */
#include "model/efficiency/efficiency.h"
#include "model/efficiency/what_ifs.h"
#include "model/figures.h"
#include "model/run/flat_profile.h"
#include "model/run/waiting.h"
#include "tables/common_tables.h"
#include "tables/run/run_tables.h"

static void add_size(Table *table, const RunModel *model)
{
    const RunTotals *totals = &model->totals;

    summary_add(table, "wall_s", to_seconds(totals->wall_ns), "s", "wall time of the command");
    summary_add(table, "elapsed_s", to_seconds(totals->elapsed_ns), "s",
                "first start to last end, without launchers, planning and pauses");
    summary_add(table, "undisturbed_s", to_seconds(totals->undisturbed_ns), "s",
                "the same, less the time lost to other programs");
    summary_add(table, "max_thread_s", to_seconds(totals->busiest_ns), "s", "CPU time of the busiest thread");
    summary_add(table, "cpu_s", to_seconds(totals->cpu_ns), "s", "CPU time of all threads");
    summary_add(table, "kernel_s", to_seconds(totals->kernel_ns), "s", "the part of it in the kernel");
    summary_add(table, "launcher_cpu_s", to_seconds(totals->launcher_ns), "s",
                "CPU time of launchers, in no total");
    summary_add(table, "hosts", totals->hosts, NULL, "nodes that the program ran on");
    summary_add(table, "processes", totals->processes, NULL, "processes, without launchers");
    summary_add(table, "ranks", totals->ranks, NULL, "MPI ranks");
    summary_add(table, "launchers", totals->launchers, NULL, "ancestors of ranks, and MPI's daemons");
    summary_add(table, "threads", totals->threads, NULL, "threads of those processes");
    summary_add(table, "computing_threads", totals->computing_threads, NULL,
                "the most of them that computed at one time");
    summary_add(table, "cores", totals->cores ? (double)totals->cores : NAN, NULL, "physical cores in use");
    summary_add(table, "peak_rss_mb", to_megabytes(totals->peak_rss_kb), "MiB",
                "peak memory of the largest process");
}

static void add_trust(Table *table, const RunModel *model)
{
    const RunTotals *totals = &model->totals;

    summary_add(table, "samples", (double)totals->samples, NULL, "samples taken");
    summary_add(table, "sampling_rate_hz", run_model_sampling_rate(model), "Hz",
                "samples a second of CPU time");
    summary_add(table, "lost_samples", (double)totals->lost_samples, NULL,
                "samples that could not be stored");
    summary_add(table, "truncated_stacks", (double)totals->truncated_samples, NULL,
                "samples that lack outer callers");
    summary_add(table, "unsampled_s", to_seconds(totals->unsampled_ns), "s",
                "CPU time without samples, in Others");
    summary_add(table, "unseen_cpu_s", to_seconds(totals->unseen_ns), "s", "CPU time in threads never seen");
    summary_add(table, "complete", totals->complete, NULL, "1 unless a process was cut short, or still runs");
    summary_add(table, "exit_status", or_unknown(model->run->facts.exit_status), NULL, "of the command");
    summary_add(table, "signal", or_unknown(model->run->facts.signal), NULL, "that ended the command");
}

static void add_waits(Table *table, const Waiting *waiting)
{
    summary_add(table, "blocked_pct", waiting_blocked_percent(waiting), "%",
                "working threads' time in I/O, locks, sleep or MPI");
    for (WaitKind kind = 0; wait_info(kind)->key; kind++)
        summary_add(table, wait_info(kind)->key, wait_times_seconds(&waiting->total, kind), "s",
                    wait_info(kind)->help);
}

static void add_loops(Table *table, const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    int64_t loops_ns = 0, innermost_ns = 0;
    bool code_was_read = model->run->loops->len > 0;

    for (Id id = 0; id < rows_in(model->run->functions); id++)
        code_was_read |= run_function(model->run, id)->unresolved_jumps != NONE;
    for (Id id = 0; id < flat->region_count; id++) {
        const Region *region = &flat->regions[id];

        if (region->loop == NONE)
            continue;
        loops_ns += region->exclusive_ns;
        innermost_ns += region->first_child == NONE ? region->exclusive_ns : 0;
    }
    summary_add(table, "loops_pct", code_was_read ? percent_of(loops_ns, model->totals.cpu_ns) : NAN, "%",
                "share of CPU time in loops");
    summary_add(table, "innermost_loops_pct",
                code_was_read ? percent_of(innermost_ns, model->totals.cpu_ns) : NAN, "%",
                "share of CPU time in innermost loops");
}

static void add_flops(Table *table, const RunModel *model)
{
    const Flops *flops = model->flops;
    const Speed speed = flops_of_run(model, &flops->total);

    summary_add(table, "flops", flops->counted ? (double)operations_flops(&flops->total) : NAN, NULL,
                "floating-point operations counted");
    summary_add(table, "flops_exact", flops->counted ? !flops_are_lower_bound(flops) : NAN, NULL,
                "1 if that is all; 0 if it is at least that");
    summary_add(table, "gflops", speed.gflops, "GFLOPS", "the same / elapsed time");
    summary_add(table, "peak_pct", speed.peak_pct, "%", "share of the peak of the cores in use");
    summary_add(table, "vectorized_pct", operations_vector_pct(&flops->total), "%",
                "share of counted FLOPs in vector instructions");
    summary_add(table, "counted_pct", flops_known_pct(flops), "%",
                "share of user time whose FLOPs are known");
}

Table *summary_table(const RunModel *model)
{
    Table *table = summary_new();

    add_size(table, model);
    add_trust(table, model);
    add_waits(table, model->waiting);
    add_loops(table, model);
    add_flops(table, model);
    efficiency_summarize(table, model);
    what_ifs_summarize(table, model);
    return table;
}

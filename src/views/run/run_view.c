#include "views/run/run_view.h"

#include <inttypes.h>

#include "format/plan.h"
#include "profile/pauses.h"
#include "views/figures.h"
#include "views/run/computing.h"
#include "views/run/cores.h"
#include "views/run/coverage.h"
#include "views/run/flops.h"
#include "views/run/frames.h"
#include "views/run/function_hosts.h"
#include "views/run/roles.h"
#include "views/run/scope.h"
#include "views/run/waiting.h"
#include "views/x86/loop_code.h"

enum { OWN_COLUMN_PCT = 1 }; /* of all time, from which a library has a column */

bool run_view_counts(const RunView *view, Id thread)
{
    return view->processes[run_thread(view->run, thread)->process].role != ROLE_LAUNCHER;
}

Id run_view_leaf(const RunView *view, Id stack)
{
    return run_location(view->run, run_stack(view->run, stack)->location)->function;
}

static void find_ranges(RunView *view)
{
    const Run *run = view->run;

    for (Id id = 0; id < rows_in(run->threads); id++) {
        ProcessView *process = &view->processes[run_thread(run, id)->process];

        if (process->end_thread != id)
            process->first_thread = id;
        process->end_thread = id + 1;
    }
    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        ThreadView *thread = &view->threads[run_stack_time(run, id)->thread];

        if (thread->end_time != id)
            thread->first_time = id;
        thread->end_time = id + 1;
    }
}

static void add_time(RunView *view, ProcessView *process, const StackTime *time, int64_t *bin_ns)
{
    StackView bins = view->stacks[time->stack];

    bin_ns[bins.user_share] += time->user_ns;
    bin_ns[bins.kernel_share] += time->kernel_ns;
    view->module_ns[run_function(view->run, run_view_leaf(view, time->stack))->module] += time->user_ns;
    view->totals.kernel_ns += time->kernel_ns;
    view->totals.samples += time->samples;
    if (run_stack(view->run, time->stack)->end != STACK_COMPLETE)
        view->totals.truncated_samples += time->samples;
    if (run_stack(view->run, time->stack)->end == STACK_TOO_DEEP)
        view->totals.deep_samples += time->samples;
    if (bins.user_share == CATEGORY_MPI)
        process->mpi_ns += time->user_ns + time->kernel_ns;
}

static void measure_thread(RunView *view, Id id, int64_t *bin_ns)
{
    const Thread *facts = run_thread(view->run, id);
    ProcessView *process = &view->processes[facts->process];
    ThreadView *thread = &view->threads[id];
    bool counts = run_view_counts(view, id);
    int64_t sampled_ns = 0, runtime_ns = 0;

    for (Id row = thread->first_time; row < thread->end_time; row++) {
        const StackTime *time = run_stack_time(view->run, row);

        sampled_ns += time->user_ns + time->kernel_ns;
        if (category_is_parallel_runtime(view->stacks[time->stack].user_share))
            runtime_ns += time->user_ns + time->kernel_ns;
        if (counts)
            add_time(view, process, time, bin_ns);
    }
    thread->cpu_ns = MAX(facts->cpu_ns, sampled_ns);
    thread->unsampled_ns = thread->cpu_ns - sampled_ns;
    thread->useful_ns = thread->cpu_ns - runtime_ns;
    process->cpu_ns += thread->cpu_ns;
    if (!counts)
        return;
    bin_ns[CATEGORY_OTHERS] += thread->unsampled_ns;
    view->totals.cpu_ns += thread->cpu_ns;
    view->totals.unsampled_ns += thread->unsampled_ns;
    view->totals.busiest_ns = MAX(view->totals.busiest_ns, thread->cpu_ns);
    view->thread_order[view->totals.threads++] = id;
}

static Id add_share(RunView *view, const char *name, Category category)
{
    view->shares[view->share_count] = (Share){name, category};
    return view->share_count++;
}

/* Gives the larger libraries their columns, largest first, and turns the bins of the stacks into shares. */
static void choose_shares(RunView *view, const int64_t *bin_ns)
{
    const GArray *bins = view->frames->bins;
    g_autofree Id *share_of = g_new0(Id, bins->len);
    g_autoptr(Tally) columns = tally_new(rows_in(bins));

    for (Id bin = CATEGORY_COUNT; bin < rows_in(bins); bin++)
        if (g_array_index(bins, Bin, bin).wanted ||
            percent_of(bin_ns[bin], view->totals.cpu_ns) >= OWN_COLUMN_PCT)
            tally_add(columns, bin, MAX(bin_ns[bin], 1));
    tally_sort(columns);

    Id others = CATEGORY_LIBRARY + rows_in(columns->ids);
    view->shares = g_new0(Share, others + 1);
    for (Id bin = 0; bin < rows_in(bins); bin++)
        share_of[bin] = bin < CATEGORY_LIBRARY ? add_share(view, category_info(bin)->name, bin) : others;
    for (guint i = 0; i < columns->ids->len; i++) {
        Id bin = tally_id(columns, i);

        share_of[bin] = add_share(view, g_array_index(bins, Bin, bin).name, CATEGORY_LIBRARY);
    }
    add_share(view, category_info(CATEGORY_OTHERS)->name, CATEGORY_OTHERS);

    for (Id bin = 0; bin < rows_in(bins); bin++)
        view->shares[share_of[bin]].cpu_ns += bin_ns[bin];
    for (Id id = 0; id < rows_in(view->run->stacks); id++) {
        StackView *stack = &view->stacks[id];

        *stack = (StackView){share_of[stack->user_share], share_of[stack->kernel_share]};
    }
}

static void measure_threads(RunView *view)
{
    g_autofree int64_t *bin_ns = g_new0(int64_t, view->frames->bins->len);

    for (Id id = 0; id < rows_in(view->run->threads); id++)
        measure_thread(view, id, bin_ns);
    choose_shares(view, bin_ns);
}

/* As unsigned numbers, a missing rank or OpenMP number comes last. The sort is stable, which does the rest.
 */
static int compare_threads(gconstpointer first, gconstpointer second, gpointer data)
{
    const RunView *view = data;
    Id a = *(const Id *)first, b = *(const Id *)second;
    const Thread *thread_a = run_thread(view->run, a), *thread_b = run_thread(view->run, b);
    const ProcessView *process_a = &view->processes[thread_a->process];
    const ProcessView *process_b = &view->processes[thread_b->process];
    int order = COMPARE(run_process(view->run, thread_a->process)->host,
                        run_process(view->run, thread_b->process)->host);

    order = order ? order : COMPARE((uint64_t)process_a->rank, (uint64_t)process_b->rank);
    order = order ? order : COMPARE(thread_a->process, thread_b->process);
    order = order ? order : COMPARE(a != process_a->first_thread, b != process_b->first_thread);
    return order ? order : COMPARE((uint64_t)thread_a->omp_thread, (uint64_t)thread_b->omp_thread);
}

/* From the first start to the last end of the processes that count. Only wall
 * clocks relate two hosts, and those may differ; so that makes no run longer than its command took. */
static int64_t measure_elapsed(const RunView *view)
{
    typedef struct {
        int64_t start_ns, end_ns;
        bool used;
    } Span;
    const Run *run = view->run;
    g_autofree Span *spans = g_new0(Span, run->hosts->len);
    int64_t start_ns = INT64_MAX, end_ns = 0,
            most_ns = run->facts.wall_ns == NONE ? INT64_MAX : run->facts.wall_ns;

    for (Id id = 0; id < rows_in(run->processes); id++) {
        const Process *process = run_process(run, id);
        Span *span = &spans[process->host];

        if (view->processes[id].role == ROLE_LAUNCHER)
            continue;
        *span = (Span){span->used ? MIN(span->start_ns, process->start_ns) : process->start_ns,
                       MAX(span->end_ns, process->end_ns), true};
        most_ns = MAX(most_ns, span->end_ns - span->start_ns);
        start_ns = MIN(start_ns, span->start_ns);
        end_ns = MAX(end_ns, span->end_ns);
    }
    return end_ns > start_ns ? MIN(end_ns - start_ns, most_ns) : 0;
}

static void total_processes(RunView *view)
{
    RunTotals *totals = &view->totals;
    const Facts *facts = &view->run->facts;

    totals->peak_rss_kb = NONE;
    totals->complete = facts->wall_ns != NONE && facts->signal == NONE;
    for (Id id = 0; id < rows_in(view->run->processes); id++) {
        const Process *process = run_process(view->run, id);
        const ProcessView *judged = &view->processes[id];

        totals->running |= process->ending == PROCESS_RUNNING;
        if (judged->role == ROLE_LAUNCHER) {
            totals->launchers++;
            totals->launcher_ns += MAX(process->cpu_ns, judged->cpu_ns);
            continue;
        }
        totals->processes++;
        totals->ranks += judged->role == ROLE_RANK;
        totals->unseen_ns += MAX(process->cpu_ns - judged->cpu_ns, 0);
        totals->lost_samples += MAX(process->lost_samples, 0);
        totals->peak_rss_kb = MAX(totals->peak_rss_kb, process->peak_rss_kb);
        totals->complete &= process->ending != PROCESS_CUT_SHORT;
    }
    totals->elapsed_ns = measure_elapsed(view);
    totals->wall_ns = facts->wall_ns == NONE ? totals->elapsed_ns : facts->wall_ns;
    if (view->run->pauses->len)
        totals->elapsed_ns = scope_measured_ns(view);
}

static void total_layout(RunView *view)
{
    RunTotals *totals = &view->totals;
    g_autofree CoreCount *sampled = cores_count_sampled(view);
    g_autofree bool *used = g_new0(bool, view->run->hosts->len);

    for (Id id = 0; id < rows_in(view->run->processes); id++) {
        const ProcessView *process = &view->processes[id];
        const int computing = computing_slots_of_process(view, process);

        if (process->role == ROLE_RANK || totals->ranks == 0)
            totals->threads_per_process = MAX(totals->threads_per_process, computing);
        used[run_process(view->run, id)->host] |= process->role != ROLE_LAUNCHER;
    }
    for (Id host = 0; host < rows_in(view->run->hosts); host++) {
        totals->hosts += used[host];
        totals->cores += sampled[host].cores;
    }
    totals->cores = MIN(totals->cores, totals->computing_threads);
}

/* Most plans are waited for before the program begins. */
static int64_t measured_at_start(const Run *run, Id process, int64_t ns)
{
    const int64_t start_ns = run_process(run, process)->start_ns;

    return pauses_measured_ns(run, process, start_ns, start_ns + ns);
}

static int64_t longest_wait_for_plans(const RunView *view)
{
    g_autofree const char **waits = facts_values(&view->run->facts, SETTING_PLAN_WAIT);
    int64_t longest_ns = 0;

    for (const char **wait = waits; *wait; wait++) {
        char *rest;
        const int64_t pid = g_ascii_strtoll(*wait, &rest, 10), ns = g_ascii_strtoll(rest, &rest, 10);

        for (Id id = 0; id < rows_in(view->run->processes); id++) {
            const Process *process = run_process(view->run, id);

            if (process->pid == pid && view->processes[id].role != ROLE_LAUNCHER &&
                (!*rest || g_str_equal(rest + 1, run_host(view->run, process->host)->name)))
                longest_ns = MAX(longest_ns, measured_at_start(view->run, id, ns));
        }
    }
    return longest_ns;
}

/* Otherwise a first run would seem slower and less efficient than the next. Other processes may have worked
 * meanwhile, so the time that the work needed stays. */
static void discount_planning(RunView *view)
{
    RunTotals *totals = &view->totals;
    const int64_t needed_ns = MAX(totals->busiest_ns, totals->cpu_ns / MAX(totals->cores, 1));

    if (totals->elapsed_ns > needed_ns)
        totals->elapsed_ns = MAX(totals->elapsed_ns - longest_wait_for_plans(view), needed_ns);
}

RunView *run_view_new(const Run *run, const ViewOptions *options)
{
    RunView *view = g_new0(RunView, 1);

    view->run = run;
    view->frames = frames_new(run, options);
    view->loop_codes = loop_code_read(run);
    view->stacks = frames_bin_stacks(view->frames, view->loop_codes);
    view->processes = g_new0(ProcessView, run->processes->len);
    view->threads = g_new0(ThreadView, run->threads->len);
    view->thread_order = g_new0(Id, run->threads->len);
    view->module_ns = g_new0(int64_t, run->modules->len);

    roles_assign(view->frames, view->processes);
    find_ranges(view);
    measure_threads(view);
    computing_assign_slots(view);
    g_qsort_with_data(view->thread_order, view->totals.threads, sizeof(Id), compare_threads, view);
    total_processes(view);
    total_layout(view);
    discount_planning(view);
    view->totals.undisturbed_ns = computing_undisturbed_ns(view);
    view->function_hosts = function_hosts_find(view);
    view->waiting = waiting_new(view);
    view->flops = flops_new(view, options ? options->peak_gflops : 0);
    view->coverage = coverage_new(view);
    view->loop_handles = coverage_number_loops(view->coverage); /* before any are merged */
    view->by_source = options && options->by_source;
    if (view->by_source) {
        coverage_free(view->coverage);
        view->coverage = coverage_new(view);
    }
    return view;
}

void run_view_free(RunView *view)
{
    if (!view)
        return;
    waiting_free(view->waiting);
    coverage_free(view->coverage);
    flops_free(view->flops);
    frames_free(view->frames);
    g_free(view->processes);
    g_free(view->threads);
    g_free(view->stacks);
    g_free(view->slots);
    g_free(view->shares);
    g_free(view->thread_order);
    g_free(view->module_ns);
    g_free(view->loop_handles);
    g_free(view->loop_codes);
    g_free(view->function_hosts);
    g_free(view);
}

void run_view_add_shares(const RunView *view, Id thread, int64_t *share_ns)
{
    for (Id row = view->threads[thread].first_time; row < view->threads[thread].end_time; row++) {
        const StackTime *time = run_stack_time(view->run, row);

        share_ns[view->stacks[time->stack].user_share] += time->user_ns;
        share_ns[view->stacks[time->stack].kernel_share] += time->kernel_ns;
    }
    share_ns[view->share_count - 1] += view->threads[thread].unsampled_ns;
}

char *run_view_thread_name(const RunView *view, Id thread)
{
    const Thread *facts = run_thread(view->run, thread);
    int64_t rank = view->processes[facts->process].rank;

    if (rank == NONE || facts->omp_thread == NONE)
        return g_strdup_printf("Thread %" PRId64, facts->tid);
    return g_strdup_printf("OMP # %" PRId64 ".%" PRId64 " (TID %" PRId64 ")", rank, facts->omp_thread,
                           facts->tid);
}

double run_view_sampling_rate(const RunView *view)
{
    return ratio_of((double)view->totals.samples,
                    to_seconds(view->totals.cpu_ns - view->totals.unsampled_ns));
}

double run_view_parallelism(const RunView *view)
{
    return fmax(1, ratio_of((double)view->totals.cpu_ns, (double)view->totals.undisturbed_ns));
}

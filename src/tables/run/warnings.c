/* The table `warnings`: what went wrong in recording, then what the figures themselves give away. */
#include <inttypes.h>
#include <string.h>

#include "format/trace.h"
#include "model/figures.h"
#include "model/run/crowding.h"
#include "model/run/flops.h"
#include "model/run/frames.h"
#include "model/run/ranks.h"
#include "model/run/scope.h"
#include "model/run/waiting.h"
#include "model/words.h"
#include "tables/common_tables.h"
#include "tables/run/run_tables.h"

enum {
    ENOUGH_SAMPLES = 100,      /* for shares within 10 points */
    NOTABLE_PCT = 5,           /* of the samples or of the CPU time */
    NOTABLE_NS = 50 * 1000000, /* starting a few processes takes as much */
};

static void check_completeness(Table *table, const RunModel *model)
{
    const Facts *facts = &model->run->facts;
    const char *cause = "a process was cut short";

    if (model->totals.complete)
        return;
    if (model->totals.running) {
        warnings_add(table, "running", "the run is still going: the figures hold all that has run so far",
                     "report again later");
        return;
    }
    if (facts->signal != NONE)
        cause = table_keep(table, "signal %" PRId64 " ended the command", facts->signal);
    else if (facts->wall_ns == NONE)
        cause = "hotloop did not see the command end, or it still runs on another host";
    warnings_add(table, "incomplete", table_keep(table, "the run is incomplete: %s", cause),
                 "the figures hold all that ran until then");
}

static bool was_recorded(const Facts *facts, const char *code)
{
    for (guint i = 0; i < facts->warnings->len; i++)
        if (!strcmp(g_array_index(facts->warnings, Warning, i).code, code))
            return true;
    return false;
}

static void check_sample_count(Table *table, const RunModel *model)
{
    const RunTotals *totals = &model->totals;
    int64_t samples = totals->samples;

    /* That warning gives the real reason, and a longer run would not help. */
    if (was_recorded(&model->run->facts, "not-sampled"))
        return;
    if (totals->launchers > 0 && totals->processes == 0)
        warnings_add(table, "only-launchers", "only launchers were recorded: no rank started under hotloop",
                     "if the ranks run on other nodes, " RANKS_REMEDY);
    else if (samples < ENOUGH_SAMPLES)
        warnings_add(table, "few-samples",
                     samples == 0 ? "no sample was taken"
                                  : table_keep(table, "only %s: a share may be off by %.0f points",
                                               words_count(samples, "sample", "samples").text,
                                               wilson_error_pct(samples / 2, samples)),
                     "profile a case that computes for a few seconds or more");
}

static void check_samples(Table *table, const RunTotals *totals)
{
    double truncated_pct = percent_of(totals->truncated_samples - totals->deep_samples, totals->samples);
    double deep_pct = percent_of(totals->deep_samples, totals->samples);

    if (totals->lost_samples > 0)
        warnings_add(table, "lost-samples",
                     table_keep(table, "%" PRId64 " of %" PRId64 " samples could not be stored",
                                totals->lost_samples, totals->lost_samples + totals->samples),
                     "unless another warning gives the cause, hotloop fell behind: use a lower --rate");
    if (truncated_pct >= NOTABLE_PCT && totals->samples >= ENOUGH_SAMPLES)
        warnings_add(
            table, "truncated-stacks",
            table_keep(
                table,
                "%.0f%% of the stacks are truncated: their functions are right, but callers are missing",
                truncated_pct),
            "assembly and JIT code often lack unwind data; compile your own code with "
            "-fasynchronous-unwind-tables");
    if (deep_pct >= NOTABLE_PCT && totals->samples >= ENOUGH_SAMPLES)
        warnings_add(
            table, "deep-stacks",
            table_keep(table,
                       "%.0f%% of the stacks are more than %d calls deep, and lack their outermost callers",
                       deep_pct, TRACE_MAX_FRAMES),
            "each function's own time is right; the inclusive time of main and other outer callers is too "
            "low");
}

static bool is_notable(int64_t ns, int64_t whole_ns)
{
    return ns >= NOTABLE_NS && ns * 100 >= NOTABLE_PCT * whole_ns;
}

static void check_cpu_time(Table *table, const RunModel *model)
{
    const RunTotals *totals = &model->totals;
    /* The command's CPU time includes what was left out on purpose. */
    const int64_t command_ns =
        model->run->pauses->len || scope_ranks(model->run) ? 0 : model->run->facts.cpu_ns;
    int64_t missing_ns = MAX(totals->unseen_ns, command_ns - totals->launcher_ns - totals->cpu_ns);

    if (is_notable(totals->unsampled_ns, totals->cpu_ns))
        warnings_add(
            table, "unsampled-time",
            table_keep(table, "%.0f%% of the CPU time has no samples, and counts as Others",
                       percent_of(totals->unsampled_ns, totals->cpu_ns)),
            "very short threads escape sampling, as does work on an overloaded machine: try an idle one");
    if (is_notable(missing_ns, totals->cpu_ns))
        warnings_add(
            table, "missing-cpu-time",
            table_keep(
                table,
                "%.2f s of CPU time ran in threads or processes that were never seen, and is in no table",
                to_seconds(missing_ns)),
            "a static executable needs hotloop right before it, as in `mpirun hotloop run -o DIR -- ./app`; "
            "or look for a cleared LD_PRELOAD, or threads made without pthread_create; "
            "with thousands of short threads or processes, it is the kernel's work to end them");
}

static void check_aliasing(Table *table, const RunModel *model)
{
    int64_t aliased_ns = 0;

    for (Id id = 0; id < rows_in(model->run->threads); id++) {
        const Thread *thread = run_thread(model->run, id);

        if (thread->aliased && model->processes[thread->process].role != ROLE_LAUNCHER)
            aliased_ns += thread->cpu_ns;
    }
    if (is_notable(aliased_ns, model->totals.cpu_ns))
        warnings_add(
            table, "aliasing",
            table_keep(table,
                       "%.0f%% of the CPU time is in threads that wake in step with the kernel's tick: "
                       "their totals are right, but their shares may be far off",
                       percent_of(aliased_ns, model->totals.cpu_ns)),
            "sample by their own CPU time, with --rate 2000");
}

static void check_thinning(Table *table, const Run *run)
{
    int64_t processes = 0, most = 1;

    for (Id id = 0; id < rows_in(run->processes); id++) {
        processes += run_process(run, id)->thinning > 1;
        most = MAX(most, run_process(run, id)->thinning);
    }
    if (processes)
        warnings_add(table, "thinned",
                     table_keep(table, "--max-size thinned the samples of %s, in the end to 1 in %" PRId64,
                                words_count(processes, "process", "processes").text, most),
                     "totals are exact and shares unbiased, but error_pct may be a third of the real error; "
                     "a lower --rate spreads the samples evenly");
}

static void check_crowding(Table *table, const RunModel *model)
{
    Crowding crowding = crowding_find(model);

    if (crowding.host == NONE)
        return;
    warnings_add(
        table, "oversubscribed",
        table_keep(table, "more threads than cores: %d threads shared %s on %s, which distorts waiting times",
                   crowding.threads, words_count(crowding.cpus, "core", "cores").text,
                   run_host(model->run, crowding.host)->name),
        crowding.bound ? "the node has more cores: check the binding (mpirun --bind-to, OMP_PLACES, taskset)"
                       : "use fewer ranks or a smaller OMP_NUM_THREADS");
}

/* Threads that wait on locks while another computes are a matter of balance, which has its own figures. */
static void check_waiting(Table *table, const RunModel *model)
{
    enum { MOSTLY_PCT = 60, LONG_NS = 1000 * 1000000 };
    const Waiting *waiting = model->waiting;
    const int64_t *ns = waiting->total.ns;
    const double blocked_pct = waiting_blocked_percent(waiting);
    const bool is_stalled =
        waiting_percent(waiting, ns[WAIT_IO] + ns[WAIT_SLEEP]) >= MOSTLY_PCT ||
        (blocked_pct >= MOSTLY_PCT && 2 * model->totals.cpu_ns < model->totals.elapsed_ns);

    if (is_stalled && (double)model->totals.elapsed_ns * blocked_pct / 100 >= LONG_NS)
        warnings_add(table, "mostly-waiting",
                     table_keep(table,
                                "the run mostly waits: its threads were blocked for %.0f%% of their time",
                                blocked_pct),
                     "faster code will gain little; --table waits gives the calls that wait");
    if (is_notable(ns[WAIT_HIDDEN], waiting->total.life_ns))
        warnings_add(
            table, "hidden-waits",
            table_keep(table, "the kernel would not say what threads waited for in %.0f%% of their time",
                       waiting_percent(waiting, ns[WAIT_HIDDEN])),
            "that needs kernel.yama.ptrace_scope below 2, and a program that is readable and keeps its user");
}

/* Only the program's own code matters: few users can rebuild their MPI or their libc. */
static void check_debug_info(Table *table, const RunModel *model)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (Id id = 0; id < rows_in(model->run->modules); id++) {
        const Module *module = run_module(model->run, id);

        if (module->has_debug_info == 0 && model->frames->modules[id].kind == CODE_PROGRAM &&
            module->kind != MODULE_ANONYMOUS && is_notable(model->module_ns[id], model->totals.cpu_ns))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", module->name);
    }
    if (names->len)
        warnings_add(
            table, "no-debug-info", table_keep(table, "no debug information in %s", names->str),
            "compile with -g, keeping -O (CMake: RelWithDebInfo), and do not strip; or install the debug "
            "package");
}

static void check_counts(Table *table, const RunModel *model)
{
    const Flops *flops = model->flops;

    if (flops->inexact_processes > 0)
        warnings_add(table, "inexact-counts",
                     table_keep(table, "the FLOPs of %s may be too few: counts were lost",
                                words_count(flops->inexact_processes, "process", "processes").text),
                     "look for a full disk, a raw clone, or a signal handler that does not return");
    if (!is_notable(flops->uncounted_ns, flops->user_ns))
        return;

    g_autoptr(Tally) functions = flops_rank_uncounted(model);
    const Id largest = tally_id(functions, 0);

    warnings_add(table, "not-counted",
                 table_keep(table, "the FLOPs of %.0f%% of the user time were not counted, as in %s: %s",
                            percent_of(flops->uncounted_ns, flops->user_ns),
                            run_module(model->run, run_function(model->run, largest)->module)->name,
                            flops->functions[largest].reason),
                 "the run's GFLOPS are a lower bound; --table not-counted lists that code");
}

static void check_patterns(Table *table, const RunModel *model)
{
    const GPtrArray *unmatched = model->frames->unmatched;

    for (guint i = 0; i < unmatched->len; i++)
        warnings_add(
            table, "unmatched-pattern",
            table_keep(table, "no library of the run matches '%s'", (const char *)unmatched->pdata[i]),
            "--table libraries lists those that --library and --category can name");
}

Table *warnings_table(const RunModel *model)
{
    Table *table = warnings_new(&model->run->facts);

    check_completeness(table, model);
    ranks_check(table, model, was_recorded(&model->run->facts, "absent-ranks"));
    if (!scope_check(table, model))
        check_sample_count(table, model);
    check_samples(table, &model->totals);
    check_cpu_time(table, model);
    check_aliasing(table, model);
    check_thinning(table, model->run);
    check_counts(table, model);
    check_waiting(table, model);
    check_crowding(table, model);
    check_debug_info(table, model);
    check_patterns(table, model);
    return table;
}

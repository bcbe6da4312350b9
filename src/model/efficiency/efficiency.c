#include "model/efficiency/efficiency.h"

#include "model/figures.h"
#include "model/run/computing.h"

static const Factors ABSENT = {NAN, NAN, NAN}, PERFECT = {1, 1, 1};

static Spread spread_useful(const RunModel *model)
{
    Spread useful = {0};

    for (Id id = 0; id < model->totals.computing_threads; id++)
        spread_add(&useful, id, to_seconds(model->slots[id].useful_ns));
    return useful;
}

/* The time outside MPI of the ranks' first threads, over the slots that have any. */
static Spread spread_outside_mpi(const RunModel *model)
{
    g_autoptr(Tally) slots = tally_new(model->totals.computing_threads);
    Spread outside = {0};

    for (Id id = 0; id < rows_in(model->run->processes); id++) {
        const ProcessModel *process = &model->processes[id];

        if (process->role != ROLE_RANK || process->first_thread == process->end_thread)
            continue;

        const ThreadModel *first = &model->threads[process->first_thread];
        g_autofree int64_t *share_ns = g_new0(int64_t, model->share_count);

        run_model_add_shares(model, process->first_thread, share_ns);
        tally_add(slots, first->slot, MAX(first->cpu_ns - share_ns[CATEGORY_MPI], 1));
    }
    for (guint i = 0; i < slots->ids->len; i++)
        spread_add(&outside, tally_id(slots, i), to_seconds(slots->ns[tally_id(slots, i)]));
    return outside;
}

static bool has_openmp_teams(const RunModel *model)
{
    if (model->totals.threads_per_process < 2)
        return false;
    for (Id id = 0; id < rows_in(model->run->threads); id++)
        if (model->threads[id].computing && run_thread(model->run, id)->omp_thread != NONE)
            return true;

    /* A runtime that is linked statically does not tell its threads' numbers. */
    return model->shares[CATEGORY_OMP].cpu_ns > 0;
}

static Factors factors_of(const Spread *times, double elapsed_s)
{
    if (times->count == 0)
        return ABSENT;
    return (Factors){ratio_of(times->mean, elapsed_s), ratio_of(times->mean, times->max),
                     ratio_of(times->max, elapsed_s)};
}

static Factors quotients(Factors whole, Factors part)
{
    return (Factors){ratio_of(whole.parallel, part.parallel), ratio_of(whole.load_balance, part.load_balance),
                     ratio_of(whole.communication, part.communication)};
}

Efficiency efficiency_of_run(const RunModel *model)
{
    const double busiest_s = to_seconds(computing_largest(model).cpu_ns);
    const double elapsed_s = to_seconds(model->totals.undisturbed_ns);
    const Spread useful = spread_useful(model), outside = spread_outside_mpi(model);
    const Factors all = factors_of(&useful, elapsed_s), mpi = factors_of(&outside, elapsed_s);
    const Factors omp =
        has_openmp_teams(model) ? quotients(all, model->totals.ranks ? mpi : PERFECT) : ABSENT;

    return (Efficiency){all, mpi, omp, ratio_of(busiest_s, useful.max), ratio_of(busiest_s, useful.mean)};
}

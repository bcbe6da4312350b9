#include "model/findings/parallel.h"
#include "model/run/frames.h"

/* The libraries beneath MPI are not the program, though no rule may know them. */
Blame *blame_stacks(const RunModel *model)
{
    const Run *run = model->run;
    Blame *blames = g_new0(Blame, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stacks); id++) {
        const Id parent = run_stack(run, id)->parent;

        if (model->frames->functions[run_model_leaf(model, id)].kind == CODE_PROGRAM &&
            model->stacks[id].user_share != CATEGORY_MPI)
            blames[id] = (Blame){id, NONE};
        else if (parent == NONE)
            blames[id] = (Blame){NONE, id};
        else
            blames[id] = blames[parent].frame == parent ? (Blame){parent, id} : blames[parent];
    }
    return blames;
}

double blame_noise_s(const RunModel *model, int64_t ns)
{
    /* A run that only waits may have no rate of its own. */
    const double lowest_hz = 100;

    return NORMAL_95 * sqrt(to_seconds(ns) / fmax(run_model_sampling_rate(model), lowest_hz));
}

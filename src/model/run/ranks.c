/* A process stands for its rank whether or not it uses MPI: the tasks of a plain srun can be missing too. */
#include "model/run/ranks.h"

#include <inttypes.h>

#include "base/ranges.h"
#include "format/plan.h"
#include "format/scope.h"
#include "model/run/scope.h"
#include "model/words.h"
#include "record/rank.h"

typedef enum { RANK_MISSING, RANK_RECORDED, RANK_OUT_OF_REACH, RANK_LEFT_OUT } RankState;

static bool stands_for_rank(const RunModel *model, Id id)
{
    const Process *process = run_process(model->run, id);

    return model->processes[id].role != ROLE_LAUNCHER && process->rank >= 0 && process->rank < MOST_RANKS &&
           process->job_size <= MOST_RANKS && !process->spawned_world;
}

/* A RankState for each rank up to the highest, and at least for the *JOB_SIZE of the largest job. */
static GArray *find_states(const RunModel *model, guint *job_size)
{
    GArray *states = g_array_new(false, true, sizeof(guint8));

    for (Id id = 0; id < rows_in(model->run->processes); id++) {
        const Process *process = run_process(model->run, id);

        if (!stands_for_rank(model, id))
            continue;
        *job_size = (guint)MAX(*job_size, process->job_size);
        g_array_set_size(states, MAX(states->len, MAX(*job_size, (guint)process->rank + 1)));

        guint8 *state = &g_array_index(states, guint8, process->rank);

        *state =
            MAX(*state, g_strcmp0(process->refusal, PLAN_OUT_OF_REACH) ? RANK_RECORDED : RANK_OUT_OF_REACH);
    }

    const char *chosen = scope_ranks(model->run);

    for (guint rank = 0; rank < states->len; rank++)
        if (!ranks_include(chosen, rank))
            g_array_index(states, guint8, rank) = RANK_LEFT_OUT;
    return states;
}

/* --ranks chooses in every world, so with it nobody knows how many to expect. */
static void check_spawned(Table *table, const RunModel *model)
{
    int64_t spawned = 0, recorded = 0, uncounted = 0;

    for (Id id = 0; id < rows_in(model->run->processes); id++) {
        const Process *process = run_process(model->run, id);

        spawned += CLAMP(process->spawned, 0, INT32_MAX);
        recorded += process->spawned_world != NULL;
        uncounted += process->spawned_world && g_strcmp0(process->refusal, PLAN_OUT_OF_REACH) == 0;
    }
    if (recorded < spawned && !scope_ranks(model->run))
        warnings_add(table, "missing-workers",
                     table_keep(table, "of %s that MPI_Comm_spawn started, %" PRId64 " left no record",
                                words_count(spawned, "process", "processes").text, spawned - recorded),
                     "put hotloop outside the launcher, and record into a directory that all nodes share");
    if (uncounted)
        warnings_add(table, "uncounted-workers",
                     table_keep(table,
                                "no FLOPs were counted in %s: " PLAN_OUT_OF_REACH ", as from another node",
                                words_count(uncounted, "spawned process", "spawned processes").text),
                     "spawn them on their parent's node");
}

static void note_spawned(Screen *screen, const RunModel *model)
{
    int64_t first = INT64_MAX;

    for (Id id = 0; id < rows_in(model->run->processes); id++)
        if (model->processes[id].role == ROLE_RANK && run_process(model->run, id)->spawned_world)
            first = MIN(first, model->processes[id].rank - run_process(model->run, id)->rank);
    if (first != INT64_MAX)
        screen_say(screen, screen->notes,
                   "The ranks from %" PRId64 " on were spawned: each world is numbered after the one before.",
                   first);
}

void ranks_check(Table *table, const RunModel *model, bool missing_are_known)
{
    guint job_size = 0;
    g_autoptr(GArray) states = find_states(model, &job_size);
    g_autofree char *missing = missing_are_known ? NULL : ranges_of_ranks(states, job_size, RANK_MISSING);
    g_autofree char *uncounted = ranges_of_ranks(states, states->len, RANK_OUT_OF_REACH);

    if (missing)
        warnings_add(table, "missing-ranks",
                     table_keep(table, "of the job's %u ranks, %s left no record", job_size, missing),
                     "record into a directory that all nodes share, and " RANKS_REMEDY);
    if (uncounted)
        warnings_add(table, "uncounted-ranks",
                     table_keep(table,
                                "no FLOPs were counted in %s: " PLAN_OUT_OF_REACH ", as from another node",
                                uncounted),
                     RANKS_REMEDY);
    check_spawned(table, model);
}

void ranks_add_note(Screen *screen, const RunModel *model)
{
    const char *chosen = scope_ranks(model->run);
    guint job_size = 0;

    note_spawned(screen, model);
    if (!chosen || !model->totals.ranks)
        return;

    g_autoptr(GArray) states = find_states(model, &job_size);
    g_autofree char *left_out = ranges_of_ranks(states, job_size, RANK_LEFT_OUT);

    if (left_out)
        screen_say(screen, screen->notes, "Of the job's %u ranks, --ranks left out %s.", job_size, left_out);
    else if (!job_size)
        screen_say(screen, screen->notes, "Only the ranks in %s were measured.", chosen);
}

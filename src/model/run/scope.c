#include "model/run/scope.h"

#include "format/scope.h"
#include "model/figures.h"
#include "model/run/ranks.h"
#include "model/words.h"
#include "profile/pauses.h"
#include "tables/common_tables.h"

typedef struct {
    int64_t start_ns, end_ns;
} Stretch;

static int by_start(const void *a, const void *b)
{
    const Stretch *x = a, *y = b;

    return COMPARE(x->start_ns, y->start_ns);
}

/* The script around a program that pauses itself would keep the clock running. */
static bool only_stands_by(const RunModel *model, Id process)
{
    enum { IDLE_PCT = 5 };
    const Id pause = pauses_find(model->run, process, INT64_MIN);
    g_autofree const char **starts = facts_values(&model->run->facts, SETTING_START_AFTER);
    g_autofree const char **durations = facts_values(&model->run->facts, SETTING_DURATION);

    return !*starts && !*durations &&
           (pause == rows_in(model->run->pauses) || run_pause(model->run, pause)->process != process) &&
           model->processes[process].cpu_ns * 100 < IDLE_PCT * model->totals.cpu_ns;
}

int64_t scope_measured_ns(const RunModel *model)
{
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(Stretch));
    int64_t sum_ns = 0, reached_ns = INT64_MIN;

    for (Id id = 0; id < rows_in(model->run->processes); id++) {
        const Process *process = run_process(model->run, id);

        if (model->processes[id].role == ROLE_LAUNCHER || only_stands_by(model, id))
            continue;
        for (Stretch next = {process->start_ns};
             pauses_next_stretch(model->run, id, &next.start_ns, process->end_ns, &next.end_ns);
             next.start_ns = next.end_ns)
            g_array_append_val(stretches, next);
    }
    g_array_sort(stretches, by_start);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);

        sum_ns += MAX(stretch->end_ns - MAX(stretch->start_ns, reached_ns), 0);
        reached_ns = MAX(reached_ns, stretch->end_ns);
    }
    return sum_ns;
}

const char *scope_ranks(const Run *run)
{
    g_autofree const char **lists = facts_values(&run->facts, SETTING_RANKS);

    return *lists;
}

void scope_add_notes(Screen *screen, const RunModel *model)
{
    if (model->run->pauses->len)
        screen_say(screen, screen->notes,
                   "Only %s of the run was measured, and the figures are of that part.",
                   words_duration(model->totals.elapsed_ns).text);
    ranks_add_note(screen, model);
    if (model->run->regions->len)
        screen_say(screen, screen->notes, "The program named %s: see --table regions.",
                   words_count(model->run->regions->len, "region", "regions").text);
}

static bool has_rank(const Run *run)
{
    for (Id id = 0; id < rows_in(run->processes); id++)
        if (run_process(run, id)->rank != NONE)
            return true;
    return false;
}

bool scope_check(Table *warnings, const RunModel *model)
{
    const char *ranks = scope_ranks(model->run);
    const bool lacks_ranks = ranks && !has_rank(model->run),
               lacks_time = model->run->pauses->len && !model->totals.samples;

    if (lacks_ranks)
        warnings_add(warnings, "no-such-rank",
                     table_keep(warnings, "no process had a rank in --ranks %s", ranks),
                     "ranks count from 0, and come from a launcher such as mpirun or srun");
    else if (lacks_time)
        warnings_add(
            warnings, "empty-window", "no sample was taken while the program was being measured",
            "choose a smaller --start-after or a longer --duration, or check where it calls hotloop_resume");
    return (lacks_ranks || lacks_time) && !model->totals.samples;
}

/* Threads that follow each other, as the commands of a script do, need only one core between them. So they
 * share a slot, as the jobs of `make -j` do, and figures of parallelism are taken over slots.
 *
 * Major threads are those with a fair part of the work. Minor ones are short but busy: they fill the gaps,
 * and matter only if they add up. Idle threads get no slot. */
#include "model/run/computing.h"

#include "model/figures.h"
#include "model/run/cores.h"
#include "model/run/frames.h"

/* Of the busiest thread's or slot's useful time, or of a thread's own life. */
enum { COMPUTING_PCT = 5 };

static bool is_fair_part(double part, int64_t whole)
{
    return 100 * part >= COMPUTING_PCT * (double)whole;
}

/* ---- Helpers ---- */

/* The first code on a stack that is not the C library's. */
typedef enum { ORIGIN_NOT_YET, ORIGIN_RUNTIME, ORIGIN_OTHER } Origin;

/* A thread starts in the C library, so a stack with another root is truncated. */
static Origin origin_of(const RunModel *model, const Origin *known, Id parent, Id location)
{
    const FrameClass frame = model->frames->functions[run_location(model->run, location)->function];

    if (parent != NONE && known[parent] != ORIGIN_NOT_YET)
        return known[parent];
    if (frame.kind == CODE_SERVICE)
        return ORIGIN_NOT_YET;
    return parent != NONE && (frame.bin == CATEGORY_MPI || frame.bin == CATEGORY_GPU) ? ORIGIN_RUNTIME
                                                                                      : ORIGIN_OTHER;
}

static bool is_first(const RunModel *model, Id thread)
{
    return thread == model->processes[run_thread(model->run, thread)->process].first_thread;
}

static void find_helpers(RunModel *model)
{
    const Run *run = model->run;
    g_autofree Origin *origins = g_new0(Origin, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stacks); id++)
        origins[id] = origin_of(model, origins, run_stack(run, id)->parent, run_stack(run, id)->location);
    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);

        model->threads[time->thread].helper |= origins[time->stack] == ORIGIN_RUNTIME;
    }
    for (Id id = 0; id < model->wait_count; id++) {
        const Wait *wait = &model->waits[id];

        model->threads[wait->thread].helper |= wait->stack != NONE && origins[wait->stack] == ORIGIN_RUNTIME;
    }
    for (Id id = 0; id < rows_in(run->threads); id++) {
        model->threads[id].helper &= !is_first(model, id);
        model->totals.helper_threads += model->threads[id].helper && run_model_counts(model, id);
    }
}

/* ---- Slots ---- */

/* A slot while it is filled. */
typedef struct {
    Slot times;
    Id host;
    Id joined; /* the slot that has taken over its threads, or NONE */
    bool is_reserved;
    int64_t start_ns, life_ns;        /* the first start and the summed lives of its threads */
    int64_t major_end_ns, any_end_ns; /* when the last of them ends */
} Draft;

/* A rank and a member of a team are given a core, whether or not they use it. */
static bool is_reserved(const RunModel *model, Id id)
{
    const Thread *thread = run_thread(model->run, id);

    return thread->omp_thread != NONE ||
           (is_first(model, id) && model->processes[thread->process].role == ROLE_RANK);
}

static bool may_be_major(const RunModel *model, Id id)
{
    return !model->threads[id].helper && (is_first(model, id) || run_thread(model->run, id)->samples > 0);
}

static bool is_busy(const ThreadModel *thread, int64_t life_ns)
{
    const double useful_share = ratio_of((double)thread->useful_ns, (double)thread->cpu_ns);

    return !thread->helper &&
           is_fair_part(useful_share * (double)(thread->cpu_ns + thread->core_wait_ns), life_ns);
}

static void slot_add(Slot *slot, Slot more)
{
    slot->cpu_ns += more.cpu_ns;
    slot->useful_ns += more.useful_ns;
    slot->core_wait_ns += more.core_wait_ns;
}

/* A major thread follows the last major one to have ended, which is most likely what it waited for. */
static Id find_free(const GArray *drafts, Id host, int64_t start_ns, bool is_major)
{
    const Draft *all = (const Draft *)drafts->data;
    Id best = NONE;

    for (Id id = rows_in(drafts) - 1; id >= 0 && all[id].host == host; id--)
        if ((is_major ? all[id].major_end_ns : all[id].any_end_ns) <= start_ns &&
            (best == NONE || all[id].major_end_ns >= all[best].major_end_ns))
            best = id;
    return best;
}

static Id choose_slot(GArray *drafts, const RunModel *model, Id id, bool is_major)
{
    const Thread *facts = run_thread(model->run, id);
    const ThreadModel *thread = &model->threads[id];
    const Id host = host_of_thread(model->run, id);
    Id slot = find_free(drafts, host, facts->start_ns, is_major);

    if (slot == NONE) {
        slot = rows_in(drafts);
        g_array_append_vals(drafts, &(Draft){.host = host, .joined = NONE, .start_ns = facts->start_ns}, 1);
    }

    Draft *draft = &g_array_index(drafts, Draft, slot);

    slot_add(&draft->times, (Slot){thread->cpu_ns, thread->useful_ns, thread->core_wait_ns});
    draft->is_reserved |= is_reserved(model, id);
    draft->life_ns += facts->end_ns - facts->start_ns;
    draft->any_end_ns = MAX(draft->any_end_ns, facts->end_ns);
    if (is_major)
        draft->major_end_ns = facts->end_ns;
    return slot;
}

static int by_host_and_start(gconstpointer first, gconstpointer second, gpointer run)
{
    const Id a = *(const Id *)first, b = *(const Id *)second;

    return COMPARE(host_of_thread(run, a), host_of_thread(run, b))
               ?: COMPARE(run_thread(run, a)->start_ns, run_thread(run, b)->start_ns);
}

/* Returns the drafts, by host and start, and leaves their numbers in the threads. */
static GArray *draft_slots(RunModel *model)
{
    const int count = model->totals.threads;
    g_autofree Id *order = g_memdup2(model->thread_order, (gsize)count * sizeof(Id));
    GArray *drafts = g_array_new(false, false, sizeof(Draft));
    int64_t most_useful_ns = 0;

    for (int i = 0; i < count; i++)
        if (may_be_major(model, order[i]))
            most_useful_ns = MAX(most_useful_ns, model->threads[order[i]].useful_ns);
    g_qsort_with_data(order, count, sizeof(Id), by_host_and_start, (gpointer)model->run);
    for (int i = 0; i < count; i++) {
        const Id id = order[i];
        const Thread *facts = run_thread(model->run, id);
        ThreadModel *thread = &model->threads[id];
        const bool is_major =
            is_reserved(model, id) ||
            (may_be_major(model, id) && is_fair_part((double)thread->useful_ns, most_useful_ns));

        if (is_major || is_busy(thread, facts->end_ns - facts->start_ns))
            thread->slot = choose_slot(drafts, model, id, is_major);
    }
    return drafts;
}

/* A driver starts processes or threads and sleeps until they end, so their lives fit in its time off the CPU,
 * but for the moments in which they start and end. */
static bool drives(const Draft *driver, const Draft *driven)
{
    const int64_t asleep_ns = driver->life_ns - driver->times.cpu_ns - driver->times.core_wait_ns;

    return !driver->is_reserved && driver->host == driven->host && driver->start_ns < driven->start_ns &&
           driver->any_end_ns >= driven->any_end_ns && asleep_ns >= driven->life_ns - driven->life_ns / 10;
}

static void join_drivers(Draft *drafts, Id count)
{
    for (Id id = 0; id + 1 < count; id++) {
        Draft *driver = &drafts[id], *next = driver + 1;

        if (!drives(driver, next))
            continue;
        slot_add(&next->times, driver->times);
        driver->joined = id + 1;
    }
}

/* Keeps the drafts that matter as the model's slots. Returns the slot of each draft, or NONE. */
static Id *keep_slots(RunModel *model, const Draft *drafts, Id count)
{
    Id *slots = g_new(Id, count);
    int64_t most_useful_ns = 0;

    model->slots = g_new0(Slot, count);
    for (Id id = 0; id < count; id++)
        most_useful_ns = MAX(most_useful_ns, drafts[id].times.useful_ns);
    for (Id id = count - 1; id >= 0; id--) {
        const Draft *draft = &drafts[id];

        if (draft->joined != NONE) {
            slots[id] = slots[draft->joined];
        } else if (draft->is_reserved || is_fair_part((double)draft->times.useful_ns, most_useful_ns)) {
            slots[id] = model->totals.computing_threads++;
            model->slots[slots[id]] = draft->times;
        } else {
            slots[id] = NONE;
        }
    }
    return slots;
}

void computing_assign_slots(RunModel *model)
{
    const Run *run = model->run;

    for (Id id = 0; id < rows_in(run->threads); id++)
        model->threads[id].slot = NONE;
    for (Id id = 0; id < model->wait_count; id++)
        if (model->waits[id].kind == WAIT_CORE)
            model->threads[model->waits[id].thread].core_wait_ns += model->waits[id].ns;
    find_helpers(model);

    g_autoptr(GArray) drafts = draft_slots(model);

    join_drivers((Draft *)drafts->data, rows_in(drafts));

    g_autofree Id *slots = keep_slots(model, (Draft *)drafts->data, rows_in(drafts));

    for (ThreadModel *thread = model->threads; thread < model->threads + run->threads->len; thread++) {
        thread->slot = thread->slot == NONE ? NONE : slots[thread->slot];
        thread->computing = thread->slot != NONE;
    }
}

int computing_slots_of_process(const RunModel *model, const ProcessModel *process)
{
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);

    for (Id id = process->first_thread; id < process->end_thread; id++)
        if (model->threads[id].computing)
            g_hash_table_add(slots, GINT_TO_POINTER(model->threads[id].slot));
    return (int)g_hash_table_size(slots);
}

Slot computing_largest(const RunModel *model)
{
    Slot largest = {0};

    for (const Slot *slot = model->slots; slot < model->slots + model->totals.computing_threads; slot++)
        if (slot->cpu_ns > largest.cpu_ns)
            largest = *slot;
    return largest;
}

/* ---- Other programs ---- */

/* With n slots for each CPU, a thread may wait n − 1 times as long as it runs for the program's own threads.
 * The rest of its wait is the doing of others, as is the time for which replay held it. */
int64_t computing_undisturbed_ns(const RunModel *model)
{
    const RunTotals *totals = &model->totals;
    g_autofree CoreCount *origins = cores_count_sampled(model);
    Slot all = {0};
    int cpus = 0;

    for (Id id = 0; id < totals->computing_threads; id++)
        slot_add(&all, model->slots[id]);
    for (Id host = 0; host < rows_in(model->run->hosts); host++)
        cpus += origins[host].cpus;
    for (Id id = 0; id < rows_in(model->run->replays); id++)
        all.core_wait_ns += run_replay(model->run, id)->held_ns;

    const double own_wait_ns = (double)all.cpu_ns * fmax(0, ratio_of(totals->computing_threads, cpus) - 1);
    const double runnable = ratio_of((double)(all.cpu_ns + all.core_wait_ns), (double)totals->elapsed_ns);
    const int64_t lost_ns = llround(fmax(0, (double)all.core_wait_ns - own_wait_ns) / fmax(1, runnable));
    const int64_t needed_ns = MAX(computing_largest(model).cpu_ns, cores_busiest_ns(model));

    return MIN(totals->elapsed_ns, MAX(totals->elapsed_ns - lost_ns, needed_ns));
}

bool computing_was_forced_to_spin(const RunModel *model)
{
    enum { DISTURBED_PCT = 20 };
    const RunTotals *totals = &model->totals;
    const int64_t spinning_ns =
        model->categories[CATEGORY_MPI].cpu_ns + model->categories[CATEGORY_OMP].cpu_ns;

    return totals->computing_threads > 1 && is_fair_part((double)spinning_ns, totals->cpu_ns) &&
           percent_of(totals->elapsed_ns - totals->undisturbed_ns, totals->elapsed_ns) >= DISTURBED_PCT;
}

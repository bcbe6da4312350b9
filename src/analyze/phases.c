#include "analyze/phases.h"

#include "analyze/ids.h"

/* Deeper than the agent goes: only a damaged trace has more. */
enum { MOST_DEPTH = 256 };

static int by_time(const void *a, const void *b)
{
    const TracePause *x = a, *y = b;

    return (x->time_us > y->time_us) - (x->time_us < y->time_us);
}

static void add_due_switches(GArray *switches, const TraceHeader *header)
{
    if (header->ended != TRACE_RUNNING)
        return;
    if (header->resume_due_ms)
        g_array_append_vals(switches, &(TracePause){header->resume_due_ms * UINT64_C(1000), false}, 1);
    if (header->pause_due_ms)
        g_array_append_vals(switches, &(TracePause){header->pause_due_ms * UINT64_C(1000), true}, 1);
}

void phases_add_pauses(Run *run, const Reduction *reduction, Id process, int64_t origin_ns)
{
    g_autoptr(GArray) switches = g_array_copy(reduction->pauses);
    Id open = NONE;

    add_due_switches(switches, &reduction->header);
    g_array_sort(switches, by_time);
    for (guint i = 0; i < switches->len; i++) {
        const TracePause *change = &g_array_index(switches, TracePause, i);
        const int64_t time_ns = origin_ns + (int64_t)change->time_us * 1000;

        /* At 0 it is from the start of the process, which is before that of its trace. */
        if (change->paused && open == NONE) {
            open = run_add_pause(run, &(Pause){process, change->time_us ? time_ns : INT64_MIN, INT64_MAX});
        } else if (!change->paused && open != NONE) {
            run_pause(run, open)->end_ns = time_ns;
            open = NONE;
        }
    }
}

void phases_finish(Run *run, int64_t origin_ns)
{
    Id kept = 0;

    for (Id id = 0; id < rows_in(run->pauses); id++) {
        Pause *pause = run_pause(run, id);
        const Process *process = run_process(run, pause->process);

        pause->start_ns = CLAMP(pause->start_ns, process->start_ns, process->end_ns) - origin_ns;
        pause->end_ns = CLAMP(pause->end_ns, process->start_ns, process->end_ns) - origin_ns;
        if (pause->start_ns < pause->end_ns)
            *run_pause(run, kept++) = *pause;
    }
    g_array_set_size(run->pauses, kept);
}

static int depth_of(const Run *run, Id region)
{
    int depth = 0;

    for (; region != NONE; region = run_region(run, region)->parent)
        depth++;
    return depth;
}

/* Returns the table from the trace's numbers to ids. A region whose parent was lost is lost too. */
static GHashTable *add_names(Run *run, Numbering *names, const Reduction *reduction)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < reduction->regions->len; i++) {
        const TraceRegion *region = &g_array_index(reduction->regions, TraceRegion, i);
        const Id parent = id_find(ids, GSIZE_TO_POINTER(region->parent));
        const char *name = facts_keep(&run->facts, *region->name ? region->name : "(unnamed)");

        if (!region->number || (region->parent && parent == NONE) || depth_of(run, parent) >= MOST_DEPTH)
            continue;

        const Id id = numbering_add(names, (uint64_t)parent, (uintptr_t)name);

        if (id == rows_in(run->regions))
            run_add_region(run, &(NamedRegion){parent, name});
        id_remember(ids, GSIZE_TO_POINTER(region->number), id);
    }
    return ids;
}

static int by_thread(const void *a, const void *b)
{
    const TraceRegionTime *x = a, *y = b;

    return (x->thread > y->thread) - (x->thread < y->thread);
}

void phases_add_regions(Run *run, Numbering *names, const Reduction *reduction, Id first_thread)
{
    g_autoptr(GHashTable) ids = add_names(run, names, reduction);
    g_autoptr(GArray) times = g_array_copy(reduction->region_times);

    g_array_sort(times, by_thread);
    for (guint i = 0; i < times->len; i++) {
        const TraceRegionTime *time = &g_array_index(times, TraceRegionTime, i);
        const Id region = id_find(ids, GSIZE_TO_POINTER(time->region));

        if (region != NONE && time->thread < reduction->threads->len)
            run_add_region_time(run, &(RegionTime){first_thread + (Id)time->thread, region,
                                                   (int64_t)time->calls, (int64_t)time->elapsed_us * 1000,
                                                   (int64_t)time->samples, (int64_t)time->cpu_us * 1000});
    }
}

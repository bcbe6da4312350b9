#include "model/run/memory_bound.h"

#include "model/run/function_hosts.h"
#include "model/run/pace.h"
#include "model/run/vectors.h"

enum { USUAL_L2_BYTES = 1 << 20 };

/* A loop with fewer FLOPs than this for each byte cannot outrun memory. */
static const double STREAMING_INTENSITY = 0.25;

/* Simple code whose data is at hand runs more instructions than this in a cycle. */
static const double STALLED_INSTRUCTIONS = 2.5;

double core_cache_bytes(const Run *run, Id host)
{
    for (Id id = 0; id < rows_in(run->cpus); id++)
        if (run_cpu(run, id)->host == host)
            return (double)MAX(run_cpu(run, id)->l2_bytes, USUAL_L2_BYTES);
    return USUAL_L2_BYTES;
}

static double bytes_for_each_entry(const Hotspot *loop, const Operations *operations)
{
    return ratio_of(or_unknown(operations->bytes), or_unknown(loop->exclusive.entries));
}

static bool is_in_nest_beyond(const FlatProfile *flat, const Hotspot *hotspot, double bytes)
{
    for (const Hotspot *outer = hotspot; outer->loop != NONE; outer = &flat->hotspots[outer->parent])
        if (bytes_for_each_entry(outer, &outer->inclusive) > bytes)
            return true;
    return false;
}

/* Whether the loop is slower than its instructions explain. */
static bool stalls(const FlatProfile *flat, const Hotspot *hotspot, const Loop *loop)
{
    const double cycles = pace_of_loop(flat, hotspot).measured;

    return cycles * STALLED_INSTRUCTIONS > (double)loop->instructions &&
           cycles > PACE_SLOWEST_ADDITION * (double)flat_profile_loop(flat, hotspot).sum_chain;
}

bool loop_waits_for_memory(const FlatProfile *flat, const Hotspot *hotspot)
{
    const RunModel *model = flat->model;
    const Loop loop = flat_profile_loop(flat, hotspot);
    const double cached = (double)MAX(model->function_hosts[hotspot->function].l2_bytes, USUAL_L2_BYTES);
    const double swept = bytes_for_each_entry(hotspot, &hotspot->exclusive);

    if ((double)loop_flops(&loop) > STREAMING_INTENSITY * (double)loop.bytes)
        return false;
    if (isnan(swept))
        return loop.paths <= 2;
    if (swept > cached || (loop.paths <= 2 && loop.indirect_accesses > 0))
        return true;
    /* The counts do not tell a nest that moves on from row to row from one that repeats a row: the time does.
     */
    return loop.paths <= 2 && is_in_nest_beyond(flat, &flat->hotspots[hotspot->parent], cached) &&
           stalls(flat, hotspot, &loop);
}

bool loop_may_reach_memory(const FlatProfile *flat, const Hotspot *hotspot)
{
    const Loop loop = flat_profile_loop(flat, hotspot);
    const int64_t l3_bytes = flat->model->function_hosts[hotspot->function].l3_bytes;

    if (l3_bytes <= 0 || isnan(bytes_for_each_entry(hotspot, &hotspot->exclusive)))
        return true;
    return is_in_nest_beyond(flat, hotspot, (double)l3_bytes) || loop_waits_for_memory(flat, hotspot) ||
           (loop.paths <= 2 && stalls(flat, hotspot, &loop));
}

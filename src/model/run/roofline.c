#include "model/run/roofline.h"

#include "model/run/cores.h"
#include "model/run/memory_bound.h"
#include "model/run/vectors.h"

/* A loop with this share of a roof sits at it. */
#define NEAR 0.7

/* A loop may pass a bandwidth by this much and still be at it: one that stores where it has loaded is spared
 * the line that the triad must fetch in order to store. */
#define OVERSHOOT 1.5

typedef struct {
    double share; /* of the run's cores */
    const Ceiling *ceilings[CEILING_KINDS];
} HostRoofs;

struct Roofs {
    const RunModel *model;
    bool fits_in_cache;
    HostRoofs hosts[];
};

/* Whether, on every host, all the memory that the program ever held is no more than one L3 cache. */
static bool fits_in_cache(const RunModel *model)
{
    const Run *run = model->run;
    g_autofree double *spare_bytes = g_new0(double, run->hosts->len);

    for (Id id = 0; id < rows_in(run->cpus); id++)
        spare_bytes[run_cpu(run, id)->host] = or_unknown(run_cpu(run, id)->l3_bytes);
    for (Id id = 0; id < rows_in(run->processes); id++) {
        const Process *process = run_process(run, id);

        if (model->processes[id].role == ROLE_LAUNCHER)
            continue;
        spare_bytes[process->host] -= 1024 * or_unknown(process->peak_rss_kb);
        if (!(spare_bytes[process->host] > 0))
            return false;
    }
    return true;
}

Roofs *roofs_new(const RunModel *model)
{
    const Run *run = model->run;
    Roofs *roofs = g_malloc0(sizeof *roofs + run->hosts->len * sizeof *roofs->hosts);
    g_autofree CoreCount *sampled = cores_count_sampled(model);
    int cores = 0;

    roofs->model = model;
    roofs->fits_in_cache = fits_in_cache(model);
    for (Id id = 0; id < rows_in(run->hosts); id++)
        cores += sampled[id].cores;
    for (Id id = 0; id < rows_in(run->hosts); id++)
        roofs->hosts[id].share = cores > 0 ? (double)sampled[id].cores / cores : 1.0 / run->hosts->len;
    for (Id id = 0; id < rows_in(run->ceilings); id++) {
        const Ceiling *ceiling = run_ceiling(run, id);

        if (ceiling->cores > 0 && ceiling->cores < G_MAXINT && ceiling->one_core > 0 &&
            ceiling->all_cores > 0)
            roofs->hosts[ceiling->host].ceilings[ceiling->kind] = ceiling;
    }
    return roofs;
}

void roofs_free(Roofs *roofs)
{
    g_free(roofs);
}

/* Cores add up until they reach what all gave together. More than were measured can only be scaled to. */
static double height_on_host(const Ceiling *ceiling, double cores)
{
    if (!ceiling)
        return NAN;
    return MIN(cores * (double)ceiling->one_core,
               (double)ceiling->all_cores * MAX(1, cores / (double)ceiling->cores)) /
           1000;
}

double roofs_height(const Roofs *roofs, CeilingKind kind, double cores)
{
    double height = 0;

    for (Id id = 0; id < rows_in(roofs->model->run->hosts); id++) {
        const HostRoofs *host = &roofs->hosts[id];

        if (host->share > 0)
            height += height_on_host(host->ceilings[kind], cores * host->share);
    }
    return height > 0 && cores > 0 ? height : NAN;
}

double roofs_full_height(const Roofs *roofs, CeilingKind kind, int64_t *cores)
{
    double height = 0;

    *cores = 0;
    for (Id id = 0; id < rows_in(roofs->model->run->hosts); id++) {
        const Ceiling *ceiling = roofs->hosts[id].ceilings[kind];

        if (roofs->hosts[id].share > 0) {
            height += ceiling ? (double)ceiling->all_cores / 1000 : NAN;
            *cores += ceiling ? ceiling->cores : 0;
        }
    }
    return height;
}

const char *roofs_caveat(const Roofs *roofs)
{
    const RunModel *model = roofs->model;
    int64_t measured_cores;
    bool disturbed = false;

    if (!(roofs_full_height(roofs, CEILING_DP_SCALAR, &measured_cores) > 0))
        return "The ceilings were not measured. On the machine of the run, `hotloop report DIR --roofline` "
               "adds them in a few seconds.";
    if (measured_cores < model->totals.cores)
        return "The ceilings were measured on fewer cores than the run used, so those of L3 and memory may "
               "be too high. With a whole node, `hotloop report DIR --roofline` measures them again.";
    for (Id id = 0; id < rows_in(model->run->ceilings); id++)
        disturbed |= run_ceiling(model->run, id)->disturbed > 0;
    return disturbed
               ? "The ceilings were measured on a busy machine, and are rough. `hotloop doctor --roofline` "
                 "measures them again, and `hotloop report DIR --roofline` then adopts them."
               : NULL;
}

typedef struct {
    CeilingKind kind;
    double gflops;
} Roof;

/* Each precision takes its own time. The roof is named after the one with more FLOPs. */
static Roof arithmetic_roof(const Roofs *roofs, const Operations *operations, double cores,
                            CeilingKind singles, CeilingKind doubles)
{
    const double sp = (double)operations->sp_flops, dp = (double)operations->dp_flops;

    return (Roof){sp > dp ? singles : doubles, (sp + dp) / (sp / roofs_height(roofs, singles, cores) +
                                                            dp / roofs_height(roofs, doubles, cores))};
}

/* The counts do not tell FMAs from other vector instructions, so vector code is held to the highest roof. */
static Roof highest_roof(const Roofs *roofs, const Operations *operations, double cores)
{
    const Roof fused = arithmetic_roof(roofs, operations, cores, CEILING_SP_FMA, CEILING_DP_FMA);

    return isnan(fused.gflops)
               ? arithmetic_roof(roofs, operations, cores, CEILING_SP_VECTOR, CEILING_DP_VECTOR)
               : fused;
}

/* Whether a loop at GFLOPS has left the roof at LOWER behind, for the one at UPPER. */
static bool has_passed(double gflops, double lower, double upper)
{
    return gflops > lower * OVERSHOOT || (gflops > lower && gflops / lower > upper / gflops);
}

/* Comes down from the roof of the loop's arithmetic, through the levels of memory, as far as its speed
 * allows. */
static Roof find_roof(const Roofs *roofs, const Hotspot *hotspot, const RooflinePoint *point, Roof highest)
{
    const Operations *operations = &hotspot->exclusive;
    const bool reaches_memory = !roofs->fits_in_cache && loop_may_reach_memory(roofs->model->flat, hotspot);
    const Roof scalar =
        arithmetic_roof(roofs, operations, point->cores, CEILING_SP_SCALAR, CEILING_DP_SCALAR);
    const bool is_scalar = is_mostly_scalar(operations->sp_vector_flops + operations->dp_vector_flops,
                                            operations_flops(operations)) &&
                           !has_passed(point->gflops, scalar.gflops, highest.gflops);
    Roof roof = is_scalar ? scalar : highest;

    if (point->gflops >= NEAR * roof.gflops)
        return roof;
    for (CeilingKind level = CEILING_L1; level <= (reaches_memory ? CEILING_MEMORY : CEILING_L3); level++) {
        const double gflops = point->intensity * roofs_height(roofs, level, point->cores);

        if (gflops < roof.gflops && (level == CEILING_L1 || !has_passed(point->gflops, gflops, roof.gflops)))
            roof = (Roof){level, gflops};
    }
    return roof;
}

RooflinePoint roofs_locate(const Roofs *roofs, const Hotspot *hotspot)
{
    const Operations *operations = &hotspot->exclusive;
    const double flops = or_unknown(operations_flops(operations));
    RooflinePoint point = {
        .intensity = operations->bytes == 0 ? INFINITY : flops / or_unknown(operations->bytes),
        .gflops = flat_profile_speed(roofs->model->flat, hotspot).gflops,
        .roof = CEILING_KINDS,
        .roof_gflops = NAN,
        .limit_gflops = NAN,
    };

    /* Its CPU time over the time that its speed is of. So imbalance lowers the roof along with the speed. */
    point.cores = ratio_of(to_seconds(hotspot->exclusive_ns), ratio_of(flops / 1e9, point.gflops));

    const Roof highest = highest_roof(roofs, operations, point.cores);

    if (isnan(highest.gflops) || isnan(point.intensity))
        return point;

    const Roof roof = find_roof(roofs, hotspot, &point, highest);

    point.roof = roof.kind;
    point.roof_gflops = roof.gflops;
    point.at_roof = point.gflops >= NEAR * roof.gflops;
    point.limit_gflops = fmin(highest.gflops, point.intensity * roofs_height(roofs, CEILING_L1, point.cores));
    return point;
}

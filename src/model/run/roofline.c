#include "model/run/roofline.h"

#include "model/causes/bottlenecks.h"
#include "model/run/cores.h"
#include "model/run/vectors.h"

/* A loop with this share of a roof sits at it. */
#define NEAR 0.7

typedef struct {
    double share; /* of the run's cores */
    const Ceiling *ceilings[CEILING_KINDS];
} HostRoofs;

struct Roofs {
    const RunModel *model;
    HostRoofs hosts[];
};

Roofs *roofs_new(const RunModel *model)
{
    const Run *run = model->run;
    Roofs *roofs = g_malloc0(sizeof *roofs + run->hosts->len * sizeof *roofs->hosts);
    g_autofree CoreCount *sampled = cores_count_sampled(model);
    int cores = 0;

    roofs->model = model;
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

/* A level's roof is over the bytes that come from it: a loop that stores where it has loaded, or finds most
 * of its operands in L1, is above the line that a triad is on. Without a level, L1's roof holds all the same.
 */
static Roof memory_roof(const Roofs *roofs, const Hotspot *hotspot, const Bottleneck *bottleneck,
                        const RooflinePoint *point)
{
    const Operations *operations = &hotspot->exclusive;
    const Roof nearest = {CEILING_L1, point->intensity * roofs_height(roofs, CEILING_L1, point->cores)};

    if (!bottleneck || bottleneck->level == CEILING_KINDS || bottleneck->level == CEILING_L1)
        return nearest;

    const double flops = ratio_of((double)operations_flops(operations), or_unknown(operations->iterations));
    const double intensity = ratio_of(flops, bottleneck->far_bytes);
    const Roof roof = {bottleneck->level, (isnan(intensity) ? point->intensity : intensity) *
                                              roofs_height(roofs, bottleneck->level, point->cores)};

    return roof.gflops < nearest.gflops || (cause_is_memory(bottleneck->cause) && roof.gflops > 0) ? roof
                                                                                                   : nearest;
}

static Roof find_roof(const Roofs *roofs, const Hotspot *hotspot, const Bottleneck *bottleneck,
                      const RooflinePoint *point, Roof highest)
{
    const Operations *operations = &hotspot->exclusive;
    const Roof scalar =
        arithmetic_roof(roofs, operations, point->cores, CEILING_SP_SCALAR, CEILING_DP_SCALAR);
    const Roof memory = memory_roof(roofs, hotspot, bottleneck, point);

    /* Its few vector operations may lift a scalar loop over the scalar roof. */
    const bool is_scalar = is_mostly_scalar(operations->sp_vector_flops + operations->dp_vector_flops,
                                            operations_flops(operations)) &&
                           NEAR * point->gflops <= scalar.gflops;
    const Roof arithmetic = is_scalar ? scalar : highest;

    return memory.gflops < arithmetic.gflops ||
                   (memory.kind != CEILING_L1 && cause_is_memory(bottleneck->cause))
               ? memory
               : arithmetic;
}

static const char *verdict_of(const Bottleneck *bottleneck)
{
    static const char *const WORDS[CAUSE_COUNT] = {
        [CAUSE_NONE] = "no cause was measured",
        [CAUSE_STRIDE] = "waits for lines that it hardly uses",
        [CAUSE_BANDWIDTH] = "waits for the bandwidth of its level",
        [CAUSE_LATENCY] = "waits for scattered loads",
        [CAUSE_SHARING] = "waits for lines that other threads write",
        [CAUSE_BRANCHES] = "held back by branch misses",
        [CAUSE_DEPENDENCY] = "held back by a dependency",
        [CAUSE_DIVISION] = "held back by divisions",
        [CAUSE_THROUGHPUT] = "keeps the core busy",
        [CAUSE_SUBNORMALS] = "held back by subnormal numbers",
        [CAUSE_PAGE_FAULTS] = "held back by page faults",
        [CAUSE_CALLS] = "held back by its calls",
    };

    return WORDS[bottleneck ? bottleneck->cause : CAUSE_NONE];
}

RooflinePoint roofs_locate(const Roofs *roofs, const Hotspot *hotspot)
{
    const Operations *operations = &hotspot->exclusive;
    const double flops = or_unknown(operations_flops(operations));
    const Bottleneck *bottleneck = bottlenecks_find(roofs->model->bottlenecks, hotspot);
    RooflinePoint point = {
        .intensity = operations->bytes == 0 ? INFINITY : flops / or_unknown(operations->bytes),
        .gflops = flat_profile_speed(roofs->model->flat, hotspot).gflops,
        .roof = CEILING_KINDS,
        .roof_gflops = NAN,
        .limit_gflops = NAN,
    };

    point.verdict = isnan(point.gflops) ? NULL : verdict_of(bottleneck);

    /* Its CPU time over the time that its speed is of. So imbalance lowers the roof along with the speed. */
    point.cores = ratio_of(to_seconds(hotspot->exclusive_ns), ratio_of(flops / 1e9, point.gflops));

    const Roof highest = highest_roof(roofs, operations, point.cores);

    if (isnan(highest.gflops) || isnan(point.intensity))
        return point;

    const Roof roof = find_roof(roofs, hotspot, bottleneck, &point, highest);

    point.roof = roof.kind;
    point.roof_gflops = roof.gflops;
    point.at_roof = point.gflops >= NEAR * roof.gflops;
    point.limit_gflops = fmin(highest.gflops, point.intensity * roofs_height(roofs, CEILING_L1, point.cores));
    return point;
}

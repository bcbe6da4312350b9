/* Estimates of what vectors would gain, for each innermost loop and for the run. docs/efficiency.md has the
 * model. */
#pragma once

#include "model/causes/bottlenecks.h"

/* What is vectorized: the floating-point arithmetic alone, or the loads, stores and counting too. */
typedef enum { IF_ARITHMETIC, IF_FULLY, SCENARIO_COUNT } Scenario;

typedef struct {
    const Hotspot *hotspot;
    const char *remark;                /* what the loop is now, or what holds it back */
    double core_share[SCENARIO_COUNT]; /* what would be left of the core's cycles */
    double speedup[SCENARIO_COUNT];
    double run_speedup[SCENARIO_COUNT]; /* with it, and with all loops that save more in that scenario */
} WhatIf;

typedef struct {
    int64_t vector_bits; /* the widest that an estimate is for; 0 if unknown, and then there are none */
    GArray *loops;       /* of WhatIf, by the CPU time that IF_FULLY saves, largest first */
    double run_speedup[SCENARIO_COUNT]; /* with all loops; NaN if there is no estimate */
    int loops_for_most[SCENARIO_COUNT]; /* how many give 80% of the time that all save; 0 if none saves any */
} WhatIfs;

/* Without its run_speedup. Its figures are NaN unless the loop was replayed, and has much arithmetic. */
WhatIf what_if_of_loop(const FlatProfile *flat, const Bottleneck *bottleneck);

/* MODEL must outlast the result. */
WhatIfs *what_ifs_new(const RunModel *model);
void what_ifs_free(WhatIfs *what_ifs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WhatIfs, what_ifs_free)

static inline WhatIf *what_ifs_loop(const WhatIfs *what_ifs, guint index)
{
    return &g_array_index(what_ifs->loops, WhatIf, index);
}

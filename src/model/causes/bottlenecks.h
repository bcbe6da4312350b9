/* Why each hot loop is slow: the one model that the findings, the what-ifs and the roofline come from.
 *
 * A loop's cycles in the run are its time over its iterations. Replays say what the core and the branches
 * need of those, and the addresses that it was seen to use say what memory needs on this machine.
 * docs/findings.md has the rules. A figure that was not measured is NaN. */
#pragma once

#include "model/run/flat_profile.h"

typedef enum {
    CAUSE_NONE,
    CAUSE_STRIDE,
    CAUSE_BANDWIDTH,
    CAUSE_LATENCY,
    CAUSE_SHARING,
    CAUSE_BRANCHES,
    CAUSE_DEPENDENCY,
    CAUSE_DIVISION,
    CAUSE_THROUGHPUT,
    CAUSE_SUBNORMALS,
    CAUSE_PAGE_FAULTS,
    CAUSE_CALLS,
    CAUSE_COUNT
} Cause;

/* "page-faults"; NULL for CAUSE_NONE. */
const char *cause_name(Cause cause);

typedef struct {
    double value;
    double error; /* half of its 95% interval */
} Estimate;

typedef enum { PATTERN_INVARIANT, PATTERN_UNIT, PATTERN_CONSTANT, PATTERN_INDIRECT } Pattern;

/* "invariant", "unit", "constant" or "indirect". */
const char *pattern_name(Pattern pattern);

/* One memory operand of a loop, over all its captures. */
typedef struct {
    int64_t address; /* of its instruction, in the ELF file */
    Id site;         /* its source line, or NONE */
    bool loads, stores;
    bool on_stack; /* such as a spilled register */
    int bytes;     /* that it moves at once */
    Pattern pattern;
    double stride;     /* bytes from one execution to the next; NaN if it is indirect */
    double executions; /* in an iteration */
    double line_share; /* of each cache line that it touches, what the loop uses: 0 to 1 */
    double footprint;  /* the bytes of the lines that it touches until it comes back to them */
    CeilingKind level; /* that serves it, CEILING_L1 to CEILING_MEMORY; CEILING_KINDS if that is unknown */
} AccessModel;

typedef struct {
    const Region *region; /* of a loop. All figures leave out its nested loops */
    Cause cause;
    const char *evidence; /* a sentence without its full stop; with CAUSE_NONE, why there is none */
    int captures;

    /* For one iteration. The four parts add up to `cycles`, if all are known. */
    Estimate cycles, core_cycles, branch_cycles, memory_cycles, kernel_cycles;
    Estimate ipc; /* in the run */

    const AccessModel *accesses; /* by address */
    int access_count;
    double access_efficiency_pct; /* 100 if every access is invariant or of unit stride */
    CeilingKind level;            /* the farthest that serves an access; CEILING_KINDS if that is unknown */
} Bottleneck;

typedef struct Bottlenecks {
    GArray *loops;                /* of Bottleneck: the loops with time of their own, hottest first */
    double access_efficiency_pct; /* over those that have one, by their time */
    double explained_pct;         /* the share of their time that has a cause */
    GStringChunk *strings;
} Bottlenecks;

/* A RunModel has them already, as model->bottlenecks. */
Bottlenecks *bottlenecks_new(const RunModel *model);
void bottlenecks_free(Bottlenecks *bottlenecks);

static inline const Bottleneck *bottlenecks_nth(const Bottlenecks *bottlenecks, guint place)
{
    return &g_array_index(bottlenecks->loops, Bottleneck, place);
}

/* NULL unless REGION is a loop with time of its own. */
const Bottleneck *bottlenecks_find(const Bottlenecks *bottlenecks, const Region *region);

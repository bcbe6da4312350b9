/* What the counters of a plan mean: the part of it that turns them back into counts. */
#pragma once

#include "count/route.h"
#include "format/plan.h"

/* ---- Writing, function by function in the order of their addresses ---- */

typedef struct LedgerWriter LedgerWriter;

LedgerWriter *ledger_writer_new(void);
void ledger_add_counted(LedgerWriter *writer, uint64_t function, uint32_t first_counter, const Route *route);

/* WATCH is the counter of the function's entries, or one of these. */
enum { WATCH_MISSING = INT32_MAX, WATCH_NEEDLESS = INT32_MAX - 1 };
void ledger_add_refused(LedgerWriter *writer, uint64_t function, Refusal refusal, uint32_t watch);

/* Frees WRITER. */
GBytes *ledger_finish(LedgerWriter *writer);

/* ---- Reading ---- */

/* False if the function at that address has no arithmetic. Else *REFUSAL is REFUSAL_NONE if it is counted. */
bool ledger_find(const PlanHeader *plan, uint64_t function, Refusal *refusal);

enum { COUNT_UNKNOWN = -1 };

/* What ran in one loop, or in a function outside its loops; without nested loops. */
typedef struct {
    uint64_t function;
    uint64_t loop; /* the address of its header, or 0 */
    int64_t sp_flops, dp_flops;
    int64_t sp_vector_flops, dp_vector_flops; /* parts of those */
    int64_t bytes;               /* these may be COUNT_UNKNOWN, where the original runs uncounted */
    int64_t iterations, entries; /* of a loop: how often its header ran, and how often it was entered */
    bool inflated; /* counting added so much to so few instructions that their time is probably too long */
} Counted;

/* COUNTERS has the plan's counter_count elements: one thread's, or a sum. Returns an array of Counted, for
 * the functions that ran. A thread that stopped in mid-function makes its counts wrong by a few
 * iterations, but never negative. */
GArray *ledger_count(const PlanHeader *plan, const uint64_t *counters);

/* A refused function that ran. */
typedef struct {
    uint64_t function;
    uint64_t entries;
} Missed;

/* An array of Missed, from the same COUNTERS. */
GArray *ledger_missed(const PlanHeader *plan, const uint64_t *counters);

/* How many refused functions could run without a counter showing it. */
int64_t ledger_unwatched(const PlanHeader *plan);

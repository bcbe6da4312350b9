/* Writes ledgers, and turns counters back into counts with them. See format/ledger.h. */
#pragma once

#include "count/formula.h"
#include "format/ledger.h"

/* ---- Writing, function by function in the order of their addresses ---- */

typedef struct LedgerWriter LedgerWriter;

LedgerWriter *ledger_writer_new(void);

/* Sets where the formula of ENTRY is. FORMULA may be NULL if its size is 0. */
void ledger_add(LedgerWriter *writer, LedgerEntry entry, const uint8_t *formula);

/* Frees WRITER. */
GBytes *ledger_finish(LedgerWriter *writer);

/* ---- Keeping ---- */

typedef struct {
    GBytes *bytes;
    uint32_t counter_count;
} Ledger;

/* These give NULL for a plan or a file that is damaged or of another version. The first refers to PLAN. */
Ledger *ledger_from_plan(GBytes *plan);
Ledger *ledger_from_file(GBytes *file);

void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* The caller frees it. */
char *ledger_path(const char *raw, uint64_t file_key, uint64_t plan_checksum);

/* Writes a new file, or none. Of the ranks that try at once, one does. */
bool ledger_save(const Ledger *ledger, const char *path);

/* LEDGER without the formulas of the functions whose COUNTERS are all zero, as they are if that is NULL. */
Ledger *ledger_trim(const Ledger *ledger, const uint64_t *counters);

/* ---- Reading ---- */

/* A few words for people, such as "no room for a patch". */
const char *refusal_reason(Refusal refusal);

/* False if the function at that address has no arithmetic. Else *REFUSAL is REFUSAL_NONE if it is counted. */
bool ledger_find(const Ledger *ledger, uint64_t function, Refusal *refusal);

/* COUNTERS has the plan's counter_count elements: one thread's, or a sum. Returns an array of Counted, for
 * the functions that ran. A thread that stopped in mid-function makes its counts wrong by a few
 * iterations, but never negative. NULL if one ran whose formula was dropped. */
GArray *ledger_count(const Ledger *ledger, const uint64_t *counters);

/* A refused function that ran. */
typedef struct {
    uint64_t function;
    uint64_t entries;
} Missed;

/* An array of Missed, from the same COUNTERS. */
GArray *ledger_missed(const Ledger *ledger, const uint64_t *counters);

/* How many refused functions could run without a counter showing it. */
int64_t ledger_unwatched(const Ledger *ledger);

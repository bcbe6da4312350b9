/* The ledgers of a run: those in its raw/, and for what is missing there, those of the plans in the cache. */
#pragma once

#include "count/ledger.h"

typedef struct RunLedgers RunLedgers;

/* RAW may be NULL. */
RunLedgers *run_ledgers_new(const char *raw);
void run_ledgers_free(RunLedgers *ledgers);

/* The ledger of a plan for that file, or NULL. */
const Ledger *run_ledgers_of_file(RunLedgers *ledgers, uint64_t file_key);

/* The ledger of that plan, which filled the COUNT COUNTERS; or NULL. */
const Ledger *run_ledgers_of_plan(RunLedgers *ledgers, uint64_t checksum, const uint64_t *counters,
                                  uint32_t count);

/* Drops from raw/ the accounts that none of those counters needed: 95% of OpenBLAS's 5 MB. */
void run_ledgers_trim(RunLedgers *ledgers);

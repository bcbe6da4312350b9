/* Version 2 has today's header and formulas, but no counters at the entries of refused functions. */
#include "migrate/plan.h"

#include "format/ledger.h"

bool migrate_needs_plan(const PlanHeader *header)
{
    return header->version == 2;
}

GBytes *migrate_plan(GBytes *plan)
{
    const PlanHeader *old = g_bytes_get_data(plan, NULL);
    uint64_t count;

    if (!migrate_needs_plan(old) || old->ledger.offset > old->size ||
        old->ledger.count > old->size - old->ledger.offset || old->ledger.count < sizeof count)
        return g_bytes_ref(plan);

    const size_t size = sizeof *old + old->ledger.count;
    PlanHeader *new = g_malloc(size);
    LedgerEntry *entries = (LedgerEntry *)((char *)(new + 1) + sizeof count);

    *new = (PlanHeader){.version = PLAN_VERSION,
                        .counter_count = old->counter_count,
                        .size = size,
                        .ledger = {sizeof *new, old->ledger.count}};
    memcpy(new->magic, old->magic, sizeof new->magic);
    memcpy(new + 1, plan_section(old, old->ledger), old->ledger.count);
    memcpy(&count, new + 1, sizeof count);
    for (uint64_t i = 0; i < MIN(count, (old->ledger.count - sizeof count) / sizeof *entries); i++)
        if (entries[i].refusal)
            entries[i].first_counter = WATCH_MISSING;
    return g_bytes_new_take(new, size);
}

/* A ledger, as the section of a plan of release 0.1.0: through its migration, its trimming and its reading.
 */
#include "count/ledger.h"
#include "fuzz.h"
#include "migrate/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t counters[] = {0, 1, 0, 1000, UINT64_MAX, 0, 0, 7};
    const PlanHeader header = {PLAN_MAGIC, 2, G_N_ELEMENTS(counters), sizeof header + size,
                               .ledger = {sizeof header, size}};
    GByteArray *joined = g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
    g_autoptr(GBytes) old = g_byte_array_free_to_bytes(g_byte_array_append(joined, data, (guint)size));
    g_autoptr(GBytes) plan = migrate_plan(old);
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_autoptr(Ledger) ledger = ledger_from_plan(plan);

    ledger_free(ledger_from_file(file));
    if (!ledger)
        return 0;

    g_autoptr(Ledger) trimmed = ledger_trim(ledger, counters);
    g_autoptr(GArray) before = ledger_count(ledger, counters);
    g_autoptr(GArray) after = ledger_count(trimmed, counters);
    g_autoptr(GArray) missed = ledger_missed(ledger, counters);

    g_assert(!before || !after || before->len == after->len);
    g_assert(ledger_unwatched(trimmed) == ledger_unwatched(ledger));
    ledger_find(ledger, 4096, &(Refusal){0});
    return 0;
}

/* A ledger is a count of entries in 64 bits, the entries by address, and then the accounts of the functions.
 */
#include "count/ledger.h"

#include "count/account.h"

typedef struct __attribute__((packed)) {
    uint64_t function;
    uint32_t refusal;
    uint32_t first_counter;         /* of a refused function, its watch */
    uint32_t account, account_size; /* among the accounts */
} Entry;

struct LedgerWriter {
    GArray *entries;
    GByteArray *accounts;
};

typedef struct {
    const Entry *entries;
    size_t count;
    Cursor accounts;
} Ledger;

LedgerWriter *ledger_writer_new(void)
{
    LedgerWriter *writer = g_new(LedgerWriter, 1);

    *writer = (LedgerWriter){g_array_new(FALSE, FALSE, sizeof(Entry)), g_byte_array_new()};
    return writer;
}

void ledger_add_counted(LedgerWriter *writer, uint64_t function, uint32_t first_counter, const Route *route)
{
    size_t size;
    const uint8_t *account = g_bytes_get_data(route->account, &size);
    Entry entry = {function, REFUSAL_NONE, first_counter, writer->accounts->len, (uint32_t)size};

    g_array_append_val(writer->entries, entry);
    g_byte_array_append(writer->accounts, account, entry.account_size);
}

void ledger_add_refused(LedgerWriter *writer, uint64_t function, Refusal refusal, uint32_t watch)
{
    Entry entry = {function, refusal, watch};

    g_array_append_val(writer->entries, entry);
}

GBytes *ledger_finish(LedgerWriter *writer)
{
    GByteArray *ledger = g_byte_array_new();
    uint64_t count = writer->entries->len;

    g_byte_array_append(ledger, (const uint8_t *)&count, sizeof count);
    g_byte_array_append(ledger, (const uint8_t *)writer->entries->data, (unsigned)(count * sizeof(Entry)));
    g_byte_array_append(ledger, writer->accounts->data, writer->accounts->len);
    g_array_unref(writer->entries);
    g_byte_array_unref(writer->accounts);
    g_free(writer);
    return g_byte_array_free_to_bytes(ledger);
}

/* A damaged ledger is an empty one. */
static Ledger open_ledger(const PlanHeader *plan)
{
    Cursor cursor = cursor_over(plan_section(plan, plan->ledger), plan->ledger.count);
    uint64_t count = cursor_uint(&cursor, sizeof count);

    if (count > cursor_left(&cursor) / sizeof(Entry))
        return (Ledger){0};

    const Entry *entries = (const Entry *)cursor_take(&cursor, count * sizeof(Entry));
    return (Ledger){entries, entries ? count : 0, cursor};
}

static int compare_with_entry(const void *function, const void *entry)
{
    uint64_t wanted = *(const uint64_t *)function, found = ((const Entry *)entry)->function;

    return (wanted > found) - (wanted < found);
}

bool ledger_find(const PlanHeader *plan, uint64_t function, Refusal *refusal)
{
    Ledger ledger = open_ledger(plan);
    const Entry *entry =
        ledger.count ? bsearch(&function, ledger.entries, ledger.count, sizeof(Entry), compare_with_entry)
                     : NULL;

    if (!entry || entry->refusal >= REFUSAL_COUNT)
        return false;
    *refusal = entry->refusal;
    return true;
}

GArray *ledger_count(const PlanHeader *plan, const uint64_t *counters)
{
    GArray *counted = g_array_new(FALSE, FALSE, sizeof(Counted));
    Ledger ledger = open_ledger(plan);

    for (size_t i = 0; i < ledger.count; i++) {
        const Entry *entry = &ledger.entries[i];

        if (entry->refusal == REFUSAL_NONE && entry->first_counter < plan->counter_count &&
            (uint64_t)entry->account + entry->account_size <= cursor_left(&ledger.accounts))
            account_settle(cursor_over(ledger.accounts.at + entry->account, entry->account_size),
                           entry->function, counters + entry->first_counter,
                           plan->counter_count - entry->first_counter, counted);
    }
    return counted;
}

GArray *ledger_missed(const PlanHeader *plan, const uint64_t *counters)
{
    GArray *missed = g_array_new(FALSE, FALSE, sizeof(Missed));
    Ledger ledger = open_ledger(plan);

    for (const Entry *entry = ledger.entries; entry < ledger.entries + ledger.count; entry++)
        if (entry->refusal && entry->first_counter < plan->counter_count && counters[entry->first_counter])
            g_array_append_vals(missed, &(Missed){entry->function, counters[entry->first_counter]}, 1);
    return missed;
}

int64_t ledger_unwatched(const PlanHeader *plan)
{
    Ledger ledger = open_ledger(plan);
    int64_t count = 0;

    for (size_t i = 0; i < ledger.count; i++)
        count += ledger.entries[i].refusal && ledger.entries[i].first_counter == WATCH_MISSING;
    return count;
}

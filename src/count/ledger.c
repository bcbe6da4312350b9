#include "count/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/uio.h>
#include <unistd.h>

struct LedgerWriter {
    GArray *entries;
    GByteArray *formulas;
};

/* ---- Writing ---- */

LedgerWriter *ledger_writer_new(void)
{
    LedgerWriter *writer = g_new(LedgerWriter, 1);

    *writer = (LedgerWriter){g_array_new(FALSE, FALSE, sizeof(LedgerEntry)), g_byte_array_new()};
    return writer;
}

void ledger_add(LedgerWriter *writer, LedgerEntry entry, const uint8_t *formula)
{
    entry.formula = writer->formulas->len;
    g_array_append_val(writer->entries, entry);
    g_byte_array_append(writer->formulas, formula, entry.formula_size);
}

GBytes *ledger_finish(LedgerWriter *writer)
{
    GByteArray *ledger = g_byte_array_new();
    uint64_t count = writer->entries->len;

    g_byte_array_append(ledger, (const uint8_t *)&count, sizeof count);
    g_byte_array_append(ledger, (const uint8_t *)writer->entries->data,
                        (unsigned)(count * sizeof(LedgerEntry)));
    g_byte_array_append(ledger, writer->formulas->data, writer->formulas->len);
    g_array_unref(writer->entries);
    g_byte_array_unref(writer->formulas);
    g_free(writer);
    return g_byte_array_free_to_bytes(ledger);
}

/* ---- Reading ---- */

const char *refusal_reason(Refusal refusal)
{
    static const char *const reasons[REFUSAL_COUNT] = {
        [REFUSAL_NONE] = "counted",
        [REFUSAL_UNRESOLVED_JUMP] = "a jump with unknown targets",
        [REFUSAL_UNKNOWN_ENTRANCE] = "an unknown way into it",
        [REFUSAL_NO_ROOM] = "no room for a patch",
        [REFUSAL_NOT_CODE] = "it may hold data",
        [REFUSAL_UNMOVABLE] = "an instruction that cannot be moved",
        [REFUSAL_TOO_LARGE] = "too large",
        [REFUSAL_RELOCATED] = "the program moves it",
        [REFUSAL_UNKNOWN_INSTRUCTION] = "an instruction that hotloop does not know",
        [REFUSAL_EXPOSED] = "the program reads its code",
    };

    return reasons[refusal];
}

typedef struct {
    const LedgerEntry *first, *end;
    Cursor formulas;
} Contents;

/* A damaged ledger is an empty one. */
static Contents contents_of(const Ledger *ledger)
{
    Cursor cursor = cursor_over(g_bytes_get_data(ledger->bytes, NULL), g_bytes_get_size(ledger->bytes));
    const uint64_t count = cursor_uint(&cursor, sizeof count);

    if (!count || count > cursor_left(&cursor) / sizeof(LedgerEntry))
        return (Contents){0};

    const LedgerEntry *first = (const LedgerEntry *)cursor_take(&cursor, count * sizeof *first);
    return (Contents){first, first + count, cursor};
}

static bool holds_formula(const Contents *contents, const LedgerEntry *entry)
{
    return (uint64_t)entry->formula + entry->formula_size <= cursor_left(&contents->formulas);
}

/* Whether ENTRY's function is counted, and has run. Its counters end where those of a later one begin. */
static bool has_run(const Ledger *ledger, const LedgerEntry *entry, const LedgerEntry *end,
                    const uint64_t *counters)
{
    const LedgerEntry *next = entry + 1;

    if (entry->refusal || entry->first_counter >= ledger->counter_count || !counters)
        return false;
    while (next < end && next->first_counter >= ledger->counter_count)
        next++;
    for (uint32_t i = entry->first_counter; i < (next < end ? next->first_counter : ledger->counter_count);
         i++)
        if (counters[i])
            return true;
    return false;
}

static int compare_with_entry(const void *function, const void *entry)
{
    uint64_t wanted = *(const uint64_t *)function, found = ((const LedgerEntry *)entry)->function;

    return (wanted > found) - (wanted < found);
}

bool ledger_find(const Ledger *ledger, uint64_t function, Refusal *refusal)
{
    const Contents all = contents_of(ledger);
    const LedgerEntry *entry = all.first ? bsearch(&function, all.first, (size_t)(all.end - all.first),
                                                   sizeof *entry, compare_with_entry)
                                         : NULL;

    if (!entry || entry->refusal >= REFUSAL_COUNT)
        return false;
    *refusal = entry->refusal;
    return true;
}

GArray *ledger_count(const Ledger *ledger, const uint64_t *counters)
{
    g_autoptr(GArray) counted = g_array_new(FALSE, FALSE, sizeof(Counted));
    const Contents all = contents_of(ledger);

    for (const LedgerEntry *entry = all.first; entry != all.end; entry++) {
        if (!has_run(ledger, entry, all.end, counters) || !holds_formula(&all, entry))
            continue;
        if (!entry->formula_size)
            return NULL;
        formula_evaluate(cursor_over(all.formulas.at + entry->formula, entry->formula_size), entry->function,
                         counters + entry->first_counter, ledger->counter_count - entry->first_counter,
                         counted);
    }
    return g_steal_pointer(&counted);
}

GArray *ledger_missed(const Ledger *ledger, const uint64_t *counters)
{
    GArray *missed = g_array_new(FALSE, FALSE, sizeof(Missed));
    const Contents all = contents_of(ledger);

    for (const LedgerEntry *entry = all.first; entry != all.end; entry++)
        if (entry->refusal && entry->first_counter < ledger->counter_count && counters[entry->first_counter])
            g_array_append_vals(missed, &(Missed){entry->function, counters[entry->first_counter]}, 1);
    return missed;
}

int64_t ledger_unwatched(const Ledger *ledger)
{
    const Contents all = contents_of(ledger);
    int64_t count = 0;

    for (const LedgerEntry *entry = all.first; entry != all.end; entry++)
        count += entry->refusal && entry->first_counter == WATCH_MISSING;
    return count;
}

/* ---- Keeping ---- */

static Ledger *ledger_new(GBytes *bytes, uint32_t counter_count)
{
    return g_memdup2(&(Ledger){bytes, counter_count}, sizeof(Ledger));
}

void ledger_free(Ledger *ledger)
{
    if (ledger)
        g_bytes_unref(ledger->bytes);
    g_free(ledger);
}

Ledger *ledger_from_plan(GBytes *plan)
{
    const PlanHeader *header = g_bytes_get_data(plan, NULL);

    if (!plan_is_well_formed(header, g_bytes_get_size(plan)))
        return NULL;
    return ledger_new(g_bytes_new_from_bytes(plan, header->ledger.offset, header->ledger.count),
                      header->counter_count);
}

static LedgerHeader header_of(const Ledger *ledger)
{
    LedgerHeader header = {
        .version = LEDGER_VERSION,
        .counter_count = ledger->counter_count,
        .checksum = plan_checksum(g_bytes_get_data(ledger->bytes, NULL), g_bytes_get_size(ledger->bytes)),
    };

    memcpy(header.magic, LEDGER_MAGIC, sizeof header.magic);
    return header;
}

Ledger *ledger_from_file(GBytes *file)
{
    size_t size;
    const LedgerHeader *stored = g_bytes_get_data(file, &size);

    if (size < sizeof *stored)
        return NULL;

    g_autoptr(Ledger) ledger = ledger_new(g_bytes_new_from_bytes(file, sizeof *stored, size - sizeof *stored),
                                          stored->counter_count);
    const LedgerHeader expected = header_of(ledger);

    return memcmp(stored, &expected, sizeof expected) == 0 ? g_steal_pointer(&ledger) : NULL;
}

char *ledger_path(const char *raw, uint64_t file_key, uint64_t plan_checksum)
{
    return g_strdup_printf("%s/%016" PRIx64 "-%016" PRIx64 LEDGER_SUFFIX, raw, file_key, plan_checksum);
}

bool ledger_save(const Ledger *ledger, const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (file < 0)
        return false;

    LedgerHeader header = header_of(ledger);
    size_t size;
    void *bytes = (void *)g_bytes_get_data(ledger->bytes, &size);
    const ssize_t written = writev(file, (struct iovec[]){{&header, sizeof header}, {bytes, size}}, 2);
    const bool is_whole = close(file) == 0 && written == (ssize_t)(sizeof header + size);

    if (!is_whole)
        unlink(path);
    return is_whole;
}

Ledger *ledger_trim(const Ledger *ledger, const uint64_t *counters)
{
    LedgerWriter *writer = ledger_writer_new();
    const Contents all = contents_of(ledger);

    for (const LedgerEntry *entry = all.first; entry != all.end; entry++) {
        LedgerEntry kept = *entry;

        if (!has_run(ledger, entry, all.end, counters) || !holds_formula(&all, entry))
            kept.formula = kept.formula_size = 0;
        ledger_add(writer, kept, all.formulas.at + kept.formula);
    }
    return ledger_new(ledger_finish(writer), ledger->counter_count);
}

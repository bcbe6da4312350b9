/* Which counters belong to which module, and how their sums reach the trace.
 *
 * Counters are never reset, so their file is right at every instant. Saving copies their sums into the trace,
 * then says in the header that the copy stands, and only then removes the file. Whenever a kill comes, a
 * reader so finds one place to believe. */
#include "agent/count/counters.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/count/blocks.h"
#include "agent/store.h"
#include "agent/system.h"

enum { MAX_RANGES = 8192, MAX_REFUSALS = 1024, SUMS_AT_ONCE = PLAN_PAGE / sizeof(uint64_t) };

typedef struct {
    uint64_t module; /* its number, or 0 for the process */
    char reason[sizeof((PlanAnswer *)0)->reason];
} Refusal;

/* Ranges and refusals are kept for the traces of forked children. */
static struct {
    Lock lock;
    bool wanted, started;
    bool *followed; /* in a page that the kernel wipes at a fork of any kind; may be NULL */
    uint64_t packed_end;
    uint32_t range_count, refusal_count;
    TraceCounters ranges[MAX_RANGES];
    Refusal refusals[MAX_REFUSALS];
} counters;

uint64_t *counters_spill(void)
{
    Block *block = blocks_own();

    return block ? &block->spill : NULL;
}

/* In a child without a trace of its own, the header is still the parent's, through a shared mapping. */
static void mark_parent_inexact(void)
{
    if (counters.started && store_header())
        __atomic_fetch_or(&store_header()->count_flags, TRACE_COUNTS_INEXACT, __ATOMIC_RELAXED);
}

void counters_note_interruption(int change)
{
    if (store_header())
        __atomic_fetch_add(&store_header()->interrupted_copies, (uint64_t)change, __ATOMIC_RELAXED);
}

/* ---- Ranges ---- */

static uint64_t end_of(const TraceCounters *range)
{
    return range->offset + range->count * sizeof(uint64_t);
}

static bool is_free(const TraceCounters *wanted)
{
    if (wanted->offset < counters.packed_end || wanted->offset > blocks_size() ||
        wanted->offset % sizeof(uint64_t) || end_of(wanted) > blocks_size())
        return false;
    for (const TraceCounters *range = counters.ranges; range < counters.ranges + counters.range_count;
         range++)
        if (range->offset < end_of(wanted) && wanted->offset < end_of(range))
            return false;
    return true;
}

static bool write_range(TraceCounters range)
{
    range.image = store_header()->counted_images;
    range.block_size = blocks_size();
    return store_note(&(TraceRecord){.tag = TRACE_COUNTERS, .counters = range});
}

/* These two return NULL, or why not. */
static const char *add_range(TraceCounters *range)
{
    bool packed = range->offset < PLAN_LINKED_COUNTERS || !is_free(range);

    if (packed)
        range->offset = counters.packed_end;
    if (counters.range_count == MAX_RANGES || !is_free(range))
        return "there is no room for its counters";
    if (!blocks_extend(range->offset, end_of(range) - range->offset))
        return "there is no memory for its counters";
    if (!write_range(*range))
        return "the trace cannot grow";
    if (packed)
        counters.packed_end = end_of(range);
    counters.ranges[counters.range_count] = *range;
    __atomic_store_n(&counters.range_count, counters.range_count + 1, __ATOMIC_RELEASE);
    return NULL;
}

static const char *find_or_add_range(TraceCounters *range)
{
    if (!counters.started || !store_is_ours())
        return "the process has no counters";
    for (const TraceCounters *old = counters.ranges; old < counters.ranges + counters.range_count; old++) {
        if (old->module == range->module) {
            range->offset = old->offset;
            return old->plan_checksum == range->plan_checksum ? NULL : "it changed while the program ran";
        }
    }
    return add_range(range);
}

uint64_t counters_reserve(const Module *module, const PlanHeader *plan, const char **reason)
{
    TraceCounters range = {
        .module = module->record.number,
        .plan_checksum = plan->checksum,
        .offset = plan->counter_offset,
        .count = plan->counter_count,
    };

    lock_acquire(&counters.lock);
    *reason = find_or_add_range(&range);
    lock_release(&counters.lock);
    return *reason ? 0 : range.offset;
}

/* ---- Refusals ---- */

static void write_refusal(uint64_t module, const char *reason)
{
    store_note(&(TraceRecord){.tag = TRACE_NOT_COUNTED, .not_counted = {module, reason}});
}

/* False if there is one for that module already. */
static bool keep_refusal(uint64_t module, const char *reason)
{
    for (uint32_t i = 0; i < counters.refusal_count; i++)
        if (counters.refusals[i].module == module)
            return false;
    if (counters.refusal_count < MAX_REFUSALS) {
        Refusal *refusal = &counters.refusals[counters.refusal_count];

        refusal->module = module;
        text_format(refusal->reason, sizeof refusal->reason, "%s", reason);
        __atomic_store_n(&counters.refusal_count, counters.refusal_count + 1, __ATOMIC_RELEASE);
    }
    return true;
}

void counters_note_refusal(const Module *module, const char *reason)
{
    uint64_t number = module ? module->record.number : 0;

    if (!store_is_ours()) {
        mark_parent_inexact();
        return;
    }
    lock_acquire(&counters.lock);
    counters.wanted = true;
    store_mark_counts(TRACE_COUNTS_WANTED);
    if (keep_refusal(number, reason))
        write_refusal(number, reason);
    if (!module && counters.started && !counters.range_count) {
        counters.started = false;
        blocks_stop();
        blocks_remove_file(store_header()->counted_images);
    }
    lock_release(&counters.lock);
}

/* ---- Saving ---- */

/* Adds to *WRITTEN the number of records. False if the trace cannot take them all. */
static bool write_counts_of(const TraceCounters *range, uint64_t *written)
{
    static uint64_t sums[SUMS_AT_ONCE];
    const uint64_t end = end_of(range);

    for (uint64_t at = range->offset; (at = blocks_skip_zeros(at, end)) < end;) {
        const uint64_t page_end = at / PLAN_PAGE * PLAN_PAGE + PLAN_PAGE,
                       first = (at - range->offset) / sizeof *sums;
        const uint32_t count = (uint32_t)(((page_end < end ? page_end : end) - at) / sizeof *sums);

        memset(sums, 0, sizeof sums);
        blocks_sum(at, count, sums);
        for (uint32_t i = 0; i < count; i++) {
            if (sums[i] &&
                !store_note(&(TraceRecord){.tag = TRACE_COUNT, .count = {range->module, first + i, sums[i]}}))
                return false;
            *written += sums[i] != 0;
        }
        at += count * sizeof *sums;
    }
    return true;
}

static bool write_counts(void)
{
    TraceSaved saved = {.image = store_header()->counted_images};

    for (uint32_t i = 0; i < counters.range_count; i++)
        if (!write_counts_of(&counters.ranges[i], &saved.counts))
            return false;
    return store_note(&(TraceRecord){.tag = TRACE_SAVED, .saved = saved});
}

void counters_save(bool is_last)
{
    if (!counters.started)
        return;
    lock_acquire(&counters.lock);
    if (write_counts()) {
        store_mark_counts(TRACE_COUNTS_SAVED);
        if (is_last)
            blocks_remove_file(store_header()->counted_images);
    }
    lock_release(&counters.lock);
}

void counters_resume(void)
{
    if (counters.started)
        store_unmark_counts(TRACE_COUNTS_SAVED);
}

void counters_note_untraced_child(void)
{
    if (counters.followed && !*counters.followed)
        mark_parent_inexact();
}

/* ---- A program's start ---- */

static void watch_for_forks(void)
{
    if (!counters.followed) {
        counters.followed = system_allocate(KERNEL_PAGE_SIZE);
        KERNEL(madvise, counters.followed, KERNEL_PAGE_SIZE, MADV_WIPEONFORK);
    }
    if (counters.followed)
        *counters.followed = true;
}

/* Settles what the program before an exec left behind. */
static void begin_image(void)
{
    TraceHeader *header = store_header();

    if (header->count_flags & TRACE_COUNTS_SAVED)
        blocks_remove_file(header->counted_images);
    else if (header->count_flags & TRACE_COUNTS_VOLATILE)
        store_mark_counts(TRACE_COUNTS_LOST);
    store_unmark_counts(TRACE_COUNTS_SAVED | TRACE_COUNTS_VOLATILE);
    header->counted_images++;
    store_mark_counts(TRACE_COUNTS_WANTED);
}

const char *counters_start(void)
{
    begin_image();

    const char *failure = blocks_start();

    if (failure)
        blocks_remove_file(store_header()->counted_images);
    watch_for_forks();
    counters.packed_end = PLAN_FIRST_COUNTER;
    counters.wanted = true;
    counters.started = !failure;
    return failure;
}

void counters_after_fork(void)
{
    bool traced = counters.wanted && store_is_ours();

    counters.lock = (Lock){0};
    if (traced)
        begin_image();
    if (counters.started) {
        watch_for_forks();
        blocks_after_fork();
    }
    if (!traced)
        return;
    for (uint32_t i = 0; i < counters.range_count; i++)
        if (!write_range(counters.ranges[i]))
            store_mark_counts(TRACE_COUNTS_LOST);
    for (uint32_t i = 0; i < counters.refusal_count; i++)
        write_refusal(counters.refusals[i].module, counters.refusals[i].reason);
}

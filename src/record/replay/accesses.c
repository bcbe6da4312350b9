#include "record/replay/accesses.h"

#include <stdlib.h>

enum {
    LINE_SIZE = 64,
    KEPT_LINES = 256,
    FEWEST_LINES = 8,
    ARRAY_GAP = 32, /* times the median gap. Among so few random lines of one array, 8 is about the widest */
    RECENT_LINES = 4096,
    RECENT_NS = 20 * 1000 * 1000,
};

/* A uniform choice among all the lines that were offered. */
typedef struct {
    uint64_t offered;
    GArray *lines;
} Reservoir;

typedef struct {
    Reservoir of_all, of_one; /* threads */
    uint32_t one;
    uint64_t threads; /* a bit for each, modulo 64 */
    uint64_t falsely_shared, truly_shared;
} Site;

struct Accesses {
    const LoopCode *code;
    Site sites[];
};

typedef struct {
    uint32_t tid;
    uint64_t time_ns, bytes; /* a bit for each of the line's */
} Write;

struct RecentWrites {
    struct {
        uint64_t line;
        uint32_t image;
        Write last, other; /* of two threads */
    } lines[RECENT_LINES];
};

Accesses *accesses_new(const LoopCode *code)
{
    Accesses *accesses = g_malloc0(sizeof *accesses + loop_code_sites(code)->len * sizeof(Site));

    accesses->code = code;
    return accesses;
}

void accesses_free(Accesses *accesses)
{
    for (guint i = 0; accesses && i < loop_code_sites(accesses->code)->len; i++) {
        g_clear_pointer(&accesses->sites[i].of_all.lines, g_array_unref);
        g_clear_pointer(&accesses->sites[i].of_one.lines, g_array_unref);
    }
    g_free(accesses);
}

RecentWrites *recent_writes_new(void)
{
    return g_new0(RecentWrites, 1);
}

static uint64_t scramble(uint64_t number)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15), product = number * golden;

    return (product ^ product >> 32) * golden >> 16;
}

/* ---- Footprints ---- */

static void offer(Reservoir *reservoir, uint64_t line)
{
    if (!reservoir->offered++)
        reservoir->lines = g_array_new(false, false, sizeof line);

    const uint64_t place = scramble(reservoir->offered) % reservoir->offered;

    if (reservoir->lines->len < KEPT_LINES)
        g_array_append_val(reservoir->lines, line);
    else if (place < KEPT_LINES)
        g_array_index(reservoir->lines, uint64_t, place) = line;
}

static int compare_numbers(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

/* Where most lines came again, few are unseen, and those seen once tell how few (Good and Turing). Otherwise
 * the gaps between neighbours add up to the range, once those between separate arrays are left out. */
static uint64_t estimate_footprint(const Reservoir *reservoir)
{
    if (reservoir->offered < FEWEST_LINES)
        return 0;

    const guint count = reservoir->lines->len;
    uint64_t lines[KEPT_LINES], gaps[KEPT_LINES], range = 0;
    guint gap_count = 0, singles = 0, kept = 0;

    memcpy(lines, reservoir->lines->data, count * sizeof *lines);
    qsort(lines, count, sizeof *lines, compare_numbers);
    for (guint i = 0; i < count; i++) {
        const bool is_new = i == 0 || lines[i] != lines[i - 1];

        singles += is_new && (i + 1 == count || lines[i] != lines[i + 1]);
        if (is_new && i > 0)
            gaps[gap_count++] = lines[i] - lines[i - 1];
    }
    if (2 * singles <= count)
        return (uint64_t)(gap_count + 1) * count / (count - singles) * LINE_SIZE;
    qsort(gaps, gap_count, sizeof *gaps, compare_numbers);
    while (kept < gap_count && gaps[kept] / ARRAY_GAP <= gaps[gap_count / 2])
        range += gaps[kept++];
    return kept ? range * (gap_count + 2) / kept * LINE_SIZE : LINE_SIZE;
}

/* ---- Sharing ---- */

static void note_sharing(Site *site, const AccessSite *access, uint64_t address, const BoardSample *sample,
                         RecentWrites *writes)
{
    const uint64_t line = address / LINE_SIZE;
    const uint64_t bytes = UINT64_MAX >> (LINE_SIZE - MIN(access->size, LINE_SIZE)) << address % LINE_SIZE;
    __auto_type recent = &writes->lines[scramble(line + sample->image) % RECENT_LINES];
    const bool is_known = recent->line == line && recent->image == sample->image;
    const Write other = !is_known                         ? (Write){0}
                        : recent->last.tid == sample->tid ? recent->other
                                                          : recent->last;

    if (other.tid && llabs((int64_t)(sample->time_ns - other.time_ns)) <= RECENT_NS)
        ++*(other.bytes & bytes ? &site->truly_shared : &site->falsely_shared);
    if (!access->writes)
        return;

    /* One sample may show several stores to the line. */
    const bool adds = is_known && recent->last.tid == sample->tid && recent->last.time_ns == sample->time_ns;

    recent->line = line;
    recent->image = sample->image;
    recent->other = other;
    recent->last = (Write){sample->tid, sample->time_ns, bytes | (adds ? recent->last.bytes : 0)};
}

/* ---- Both ---- */

void accesses_add(Accesses *accesses, const BoardSample *sample, ProgramMemory memory, RecentWrites *writes)
{
    Touch touches[MOST_TOUCHES];
    const unsigned count = loop_code_touches(accesses->code, sample, memory, touches);

    for (const Touch *touch = touches; touch < touches + count; touch++) {
        Site *site = &accesses->sites[touch->site];

        site->threads |= UINT64_C(1) << sample->tid % 64;
        site->one = site->one ? site->one : sample->tid;
        offer(&site->of_all, touch->address / LINE_SIZE);
        if (sample->tid == site->one)
            offer(&site->of_one, touch->address / LINE_SIZE);
        note_sharing(site, &g_array_index(loop_code_sites(accesses->code), AccessSite, touch->site),
                     touch->address, sample, writes);
    }
}

ReplayAccess accesses_summary(const Accesses *accesses, unsigned index)
{
    const AccessSite *access = &g_array_index(loop_code_sites(accesses->code), AccessSite, index);
    const Site *site = &accesses->sites[index];

    return (ReplayAccess){
        .address = access->address,
        .size = access->size,
        .writes = access->writes,
        .samples = site->of_all.offered,
        .threads = (uint64_t)__builtin_popcountll(site->threads),
        .thread_footprint = estimate_footprint(&site->of_one),
        .footprint = estimate_footprint(&site->of_all),
        .falsely_shared = site->falsely_shared,
        .truly_shared = site->truly_shared,
    };
}

/* The original is followed from each way in, one straight run of instructions at a time, until a patch fits.
 *
 * A patch within one instruction is the safest, so that is preferred outside loops. In a loop it goes as
 * early as it can, since what runs before it is not counted.
 *
 * A patch may cover the target of a jump, as long as that jump runs only in the copy. If it turns out to run
 * in the original, the target is pinned, so that nothing covers it, and all patches are placed again.
 *
 * The cases of a switch that fall through can lie closer together than a patch is long. Then the copy steers:
 * it jumps to its own cases. Should anything else lead to those of the original, they still run rightly. */
#include "count/patching.h"

#include "binary/native/scan.h"
#include "count/sites.h"
#include "format/plan.h"

enum { ROUND_LIMIT = 64 };

typedef enum {
    FATE_COPIED, /* it runs only in the copy */
    FATE_RUNS,   /* in the original too */
    FATE_PATCHED,
    FATE_COVERED, /* by the tail of a patch */
} Fate;

typedef struct {
    const Sites *sites;
    int site_count;
    bool *may_loop;  /* by block */
    bool *pinned;    /* by site: the original gets there otherwise than from the instruction before */
    uint8_t *fates;  /* by site: a Fate */
    GArray *pending; /* of int: the sites at which runs begin that have not been followed */
    bool steers, pinned_late, lacks_room;
} Placer;

/* Each block of a loop lies between the two ends of an edge that leads backwards. */
static bool *find_loops(const FlowGraph *graph)
{
    bool *may_loop = g_new(bool, graph->block_count);
    int lowest = graph->block_count;

    for (int i = graph->block_count - 1; i >= 0; i--) {
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            lowest = MIN(lowest, graph->blocks[i].successors[j]);
        may_loop[i] = lowest <= i;
    }
    return may_loop;
}

static bool falls_through(const Site *site)
{
    return site->kind != SCAN_JUMP && site->kind != SCAN_END;
}

/* Whether the bytes from START up to END only align what follows, and nothing refers to them. */
static bool is_spare(const Placer *placer, uint64_t start, uint64_t end)
{
    const Code *section = image_code_at(placer->sites->image, start - 1);
    Scan scan;

    if (!section || end > section->address + section->size)
        return false;
    for (int use = 0; use < USE_COUNT; use++)
        if (entrances_any(placer->sites->entrances, use, start, end))
            return false;
    for (uint64_t address = start; address < end; address += scan.size) {
        scan_instruction(section, address, &scan);
        if (scan.kind != SCAN_FILLER)
            return false;
    }
    return true;
}

/* The site after the last that a patch at FIRST would overwrite, or NO_SITE if it may not. */
static int patch_end(const Placer *placer, int first)
{
    uint64_t end = sites_get(placer->sites, first)->address + PLAN_JUMP_SIZE;

    for (int i = first;; i++) {
        const Site *site = sites_get(placer->sites, i);
        uint64_t after = site->address + site->size;

        if (site->kind == SCAN_CALL || site->kind == SCAN_MARKER || !placer->sites->reached[site->block] ||
            (i > first && (placer->pinned[i] || placer->fates[i] != FATE_COPIED)))
            return NO_SITE;
        if (after >= end)
            return i + 1;

        uint64_t next = i + 1 < placer->site_count ? MIN(site[1].address, end) : end;
        if (next > after && (falls_through(site) || !is_spare(placer, after, next)))
            return NO_SITE;
        if (next == end)
            return i + 1;
    }
}

/* The last instruction that the original could reach from FIRST without a choice, a call or arithmetic. */
static int run_end(const Placer *placer, int first)
{
    const Sites *sites = placer->sites;
    int block_end = sites->first_site[sites_get(sites, first)->block + 1], last = first;

    while (last + 1 < block_end && !placer->pinned[last + 1] && sites_get(sites, last)->kind != SCAN_CALL &&
           !sites_computes(sites, last))
        last++;
    return last;
}

static int choose_patch(const Placer *placer, int first, int last)
{
    const Sites *sites = placer->sites;
    const Site *end = sites_get(sites, last);

    if (!placer->may_loop[end->block]) {
        for (int i = first; i <= last; i++)
            if (sites_get(sites, i)->size >= PLAN_JUMP_SIZE && patch_end(placer, i) != NO_SITE)
                return i;
        if (end->kind == SCAN_CALL || end->kind == SCAN_END)
            return NO_SITE;
    }
    for (int i = first; i <= last; i++)
        if (patch_end(placer, i) != NO_SITE)
            return i;
    return NO_SITE;
}

static void lead_to(Placer *placer, int index)
{
    placer->pinned_late |= placer->fates[index] == FATE_COVERED;
    placer->pinned[index] = true;
    g_array_append_val(placer->pending, index);
}

static void lead_to_successors(Placer *placer, int block)
{
    const Block *from = &placer->sites->graph->blocks[block];

    for (int i = 0; i < from->successor_count; i++)
        lead_to(placer, placer->sites->first_site[from->successors[i]]);
}

static void follow_run(Placer *placer, int first)
{
    const Sites *sites = placer->sites;
    int last = run_end(placer, first), patch = choose_patch(placer, first, last);
    const Site *end = sites_get(sites, last);

    for (int i = first; i < (patch == NO_SITE ? last + 1 : patch); i++)
        placer->fates[i] = FATE_RUNS;
    if (patch != NO_SITE) {
        for (int i = patch, after = patch_end(placer, patch); i < after; i++)
            placer->fates[i] = i == patch ? FATE_PATCHED : FATE_COVERED;
    } else if (sites_computes(sites, last)) {
        placer->lacks_room = true;
    } else if (end->kind != SCAN_CALL && last + 1 == sites->first_site[end->block + 1]) {
        lead_to_successors(placer, end->block);
    }
}

/* Keeps what follows FIRST whole, up to a patch or a call, though it is not expected to run. */
static void spare_run(Placer *placer, int first)
{
    const Sites *sites = placer->sites;
    const int block = sites_get(sites, first)->block;

    for (int i = first; i < sites->first_site[block + 1]; i++) {
        if (placer->fates[i] != FATE_COPIED)
            return;
        placer->fates[i] = FATE_RUNS;
        if (sites_get(sites, i)->kind == SCAN_CALL)
            return;
    }
    lead_to_successors(placer, block);
}

static bool is_way_in(const Placer *placer, const Site *site)
{
    return site->is_way_in && !(placer->steers && site->is_case && !site->is_entered);
}

static void follow_pending(Placer *placer, void (*follow)(Placer *placer, int first))
{
    for (unsigned i = 0; i < placer->pending->len; i++) {
        int first = g_array_index(placer->pending, int, i);

        if (placer->fates[first] == FATE_COPIED)
            follow(placer, first);
    }
    g_array_set_size(placer->pending, 0);
}

static void place_once(Placer *placer)
{
    memset(placer->fates, FATE_COPIED, (size_t)placer->site_count);
    placer->pinned_late = placer->lacks_room = false;
    g_array_set_size(placer->pending, 0);
    for (int i = 0; i < placer->site_count; i++)
        if (is_way_in(placer, sites_get(placer->sites, i)))
            lead_to(placer, i);
    follow_pending(placer, follow_run);
    for (int i = 0; placer->steers && i < placer->site_count; i++)
        if (sites_get(placer->sites, i)->is_case)
            lead_to(placer, i);
    follow_pending(placer, spare_run);
}

static bool place(Placer *placer)
{
    memset(placer->pinned, false, (size_t)placer->site_count);

    /* Code that nothing seems to reach is most likely dead. If it is not, it must not run into a patch. */
    for (int i = 0; i < placer->sites->graph->block_count; i++)
        if (!placer->sites->reached[i])
            lead_to_successors(placer, i);
    for (int round = 0; round < ROUND_LIMIT; round++) {
        place_once(placer);
        if (!placer->pinned_late)
            return !placer->lacks_room;
    }
    return false;
}

static Refusal find_patches(Patching *patching, const Sites *sites)
{
    int count = (int)sites->all->len;
    g_autofree bool *may_loop = find_loops(sites->graph);
    g_autofree bool *pinned = g_new0(bool, count);
    g_autofree uint8_t *fates = g_new0(uint8_t, count);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    Placer placer = {sites, count, may_loop, pinned, fates, pending};

    if (!place(&placer)) {
        placer.steers = true;
        if (!place(&placer))
            return REFUSAL_NO_ROOM;
    }
    patching->steers = placer.steers;
    for (int i = 0; i < count; i++) {
        const Site *site = sites_get(sites, i);

        if (is_way_in(&placer, site))
            g_array_append_val(patching->ways_in, site->address);
        if (fates[i] == FATE_PATCHED)
            g_array_append_val(patching->patches, site->address);
    }
    return REFUSAL_NONE;
}

Patching *patching_new(Binary *binary, const Entrances *entrances, const FlowGraph *graph)
{
    Patching *patching = g_new0(Patching, 1);
    g_auto(Sites) sites = {0};

    patching->ways_in = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    patching->patches = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    patching->refusal = sites_find(&sites, binary, entrances, graph);
    if (!patching->refusal)
        patching->refusal = find_patches(patching, &sites);
    return patching;
}

void patching_free(Patching *patching)
{
    g_array_unref(patching->ways_in);
    g_array_unref(patching->patches);
    g_free(patching);
}

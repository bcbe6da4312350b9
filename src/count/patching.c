/* First the ways into a function are proven, and then patches are placed after them. */
#include "count/patching.h"

#include "base/sorted.h"
#include "binary/elf/image.h"
#include "binary/instruction.h"
#include "binary/native/scan.h"
#include "binary/private.h"
#include "binary/work.h"
#include "format/plan.h"

/* ---- The proof that a function is code and nothing else, and that all the ways into it are known ----
 *
 * Bytes are code if control is known to get there: from the entry, a landing pad, a call or a jump. A mere
 * pointer proves nothing, since hand-written assembly keeps tables among its instructions. */

enum { NO_SITE = -1 };

/* An instruction, as a place for a patch. */
typedef struct {
    uint64_t address;
    int block;
    uint8_t size;
    uint8_t kind; /* a ScanKind */
    bool may_compute, is_extended;
    bool is_way_in;
    bool is_case;    /* of a switch that can be steered */
    bool is_entered; /* by something that is surely no such switch */
} Site;

typedef struct {
    const FlowGraph *graph;
    const Image *image;
    const Entrances *entrances;
    const BinaryFunction *parts[2]; /* the second may be NULL */
    GArray *all;                    /* of Site: the graph's instructions, by address */
    int *first_site;                /* by block, and one past the last */
    bool *reached;                  /* by block: a way in leads there. The others are never patched */
} Sites;

static Site *sites_get(const Sites *sites, int index)
{
    return &g_array_index(sites->all, Site, index);
}

/* Whether that instruction has FLOPs. */
static bool sites_computes(const Sites *sites, int index)
{
    const Site *site = sites_get(sites, index);
    Code code = block_code(&sites->graph->blocks[site->block]);

    return scan_computes(&code, site->address, &(Scan){.size = site->size, .may_compute = site->may_compute});
}

static const BinaryFunction *part_of(Sites *sites, const Site *site)
{
    return sites->parts[site->address - sites->parts[0]->address >= sites->parts[0]->size];
}

static bool is_padding(const Image *image, uint64_t start, uint64_t end)
{
    Code code = image_code_between(image, start, end);

    instruction_skip_padding(&code);
    return code.size == 0;
}

/* Whether PART is all instructions, none of which is read as data. */
static bool is_all_code(Sites *sites, const BinaryFunction *part)
{
    const FlowGraph *graph = sites->graph;
    uint64_t address = part->address;

    for (int i = 0; i < graph->block_count; i++) {
        const Block *block = &graph->blocks[i];

        if (block->address - part->address >= part->size)
            continue;
        if (block->address > address && !is_padding(sites->image, address, block->address))
            return false;
        address = block->end;
    }
    return is_padding(sites->image, address, span_end(part)) &&
           !entrances_any(sites->entrances, USE_READ, part->address, span_end(part));
}

static bool list_sites(Sites *sites)
{
    const FlowGraph *graph = sites->graph;
    int count = 0;
    Scan scan;

    for (int i = 0; i < graph->block_count; i++) {
        Code code = block_code(&graph->blocks[i]);

        sites->first_site[i] = count;
        g_array_set_size(sites->all, (unsigned)((uint64_t)count + code.size));
        for (uint64_t address = code.address; address < graph->blocks[i].end; address += scan.size) {
            scan_instruction(&code, address, &scan);
            if (scan.kind == SCAN_INVALID)
                return false;
            *sites_get(sites, count++) =
                (Site){address, i, scan.size, scan.kind, scan.may_compute, scan.is_extended};
        }
    }
    sites->first_site[graph->block_count] = count;
    g_array_set_size(sites->all, (unsigned)count);
    return true;
}

/* The first instruction at or after ADDRESS, or their number. */
static int site_from(const Sites *sites, uint64_t address)
{
    return SORTED_FROM((const Site *)sites->all->data, sites->all->len, address, address);
}

/* Unless it IS_SURE, the way in may be an entry of one of the function's own jump tables. */
static void enter(Sites *sites, int index, bool is_sure)
{
    sites_get(sites, index)->is_entered |= is_sure;
    sites_get(sites, index)->is_way_in = true;
    flow_reach(sites->graph, sites_get(sites, index)->block, sites->reached);
}

/* Control that arrives in padding runs on into the next instruction of PART, if there is one. */
static void enter_at_or_after(Sites *sites, const BinaryFunction *part, uint64_t address)
{
    int index = site_from(sites, address);

    if (index < (int)sites->all->len && sites_get(sites, index)->address < span_end(part))
        enter(sites, index, true);
}

/* A graph lets a jump through a pointer lead to every address that is taken, even to a table that follows the
 * code. Such a table gives itself away by running off the function's end. */
static bool runs_off_the_end(const Sites *sites, int block)
{
    const Block *blocks = sites->graph->blocks;

    while (blocks[block].ending == BLOCK_FALLS || blocks[block].ending == BLOCK_BRANCHES) {
        if (block + 1 == sites->graph->block_count || blocks[block + 1].address != blocks[block].end)
            return true;
        block++;
    }
    return blocks[block].ending == BLOCK_LEAVES &&
           sites_get(sites, sites->first_site[block + 1] - 1)->kind == SCAN_PLAIN;
}

static Refusal follow_use(Sites *sites, const BinaryFunction *part, Use use, uint64_t address)
{
    int block = flow_block_at(sites->graph, address), index = site_from(sites, address);
    bool is_pointer = use == USE_TAKEN || use == USE_GUESSED;

    if (block == NO_BLOCK) {
        if (use == USE_TAKEN)
            return REFUSAL_NOT_CODE;
        if (use != USE_GUESSED)
            enter_at_or_after(sites, part, address);
        return REFUSAL_NONE;
    }
    if (is_pointer &&
        (!sites->reached[block] || (block != sites->graph->entry && runs_off_the_end(sites, block))))
        return REFUSAL_NOT_CODE;
    if (index < (int)sites->all->len && sites_get(sites, index)->address == address)
        enter(sites, index, use != USE_GUESSED);
    else if (use != USE_GUESSED)
        return REFUSAL_UNKNOWN_ENTRANCE;
    return REFUSAL_NONE;
}

static Refusal follow_uses(Sites *sites, Use use)
{
    Refusal refusal = REFUSAL_NONE;

    for (size_t i = 0; i < G_N_ELEMENTS(sites->parts) && sites->parts[i]; i++) {
        const BinaryFunction *part = sites->parts[i];
        uint64_t end = span_end(part);

        for (uint64_t address = part->address;
             !refusal && (address = entrances_next(sites->entrances, use, address, end)) < end; address++)
            refusal = follow_use(sites, part, use, address);
    }
    return refusal;
}

/* Even a call that seems never to return may do so, once another library has replaced its callee. */
static void follow_returns(Sites *sites)
{
    for (bool reached_more = true; reached_more;) {
        reached_more = false;
        for (int i = 0; i + 1 < (int)sites->all->len; i++) {
            const Site *call = sites_get(sites, i), *next = call + 1;

            if (call->kind == SCAN_CALL && sites->reached[call->block] &&
                part_of(sites, call) == part_of(sites, next)) {
                reached_more |= !sites->reached[next->block];
                enter(sites, i + 1, true);
            }
        }
    }
}

bool patching_can_steer(const FlowGraph *graph, const Block *block)
{
    if (!block->is_closed || block->successor_count < 2)
        return false;

    bool is_taken[1 << STEERING_BITS] = {0};
    for (int i = 0; i < block->successor_count; i++) {
        bool *slot = &is_taken[graph->blocks[block->successors[i]].address % G_N_ELEMENTS(is_taken)];

        if (*slot)
            return false;
        *slot = true;
    }
    return true;
}

static void follow_switches(Sites *sites)
{
    for (int i = 0; i < sites->graph->block_count; i++) {
        const Block *block = &sites->graph->blocks[i];

        if (!sites->reached[i] || block->ending != BLOCK_SWITCHES)
            continue;

        const bool can_steer = patching_can_steer(sites->graph, block);
        for (int j = 0; j < block->successor_count; j++) {
            enter(sites, sites->first_site[block->successors[j]], !can_steer);
            sites_get(sites, sites->first_site[block->successors[j]])->is_case |= can_steer;
        }
    }
}

static bool has_stray_arithmetic(const Sites *sites)
{
    for (int i = 0; i < (int)sites->all->len; i++)
        if (!sites->reached[sites_get(sites, i)->block] && sites_computes(sites, i))
            return true;
    return false;
}

static bool has_unknown_instruction(const Sites *sites)
{
    for (int i = 0; i < (int)sites->all->len; i++) {
        const Site *site = sites_get(sites, i);
        Work work;

        if (site->is_extended &&
            work_next(&sites->graph->blocks[site->block], &(uint64_t){site->address}, &work) && work.unknown)
            return true;
    }
    return false;
}

static Refusal find_ways_in(Sites *sites)
{
    static const Use surest_first[] = {USE_CALLED, USE_ENTERED, USE_TAKEN, USE_GUESSED};
    Refusal refusal = REFUSAL_NONE;

    for (size_t i = 0; i < G_N_ELEMENTS(surest_first) && !refusal; i++)
        refusal = follow_uses(sites, surest_first[i]);
    if (refusal)
        return refusal;
    follow_returns(sites);
    follow_switches(sites);
    return has_stray_arithmetic(sites) ? REFUSAL_UNKNOWN_ENTRANCE : REFUSAL_NONE;
}

/* SITES is to be cleared whatever the result, and is complete only if there is no refusal. */
static Refusal sites_find(Sites *sites, Binary *binary, const Entrances *entrances, const FlowGraph *graph)
{
    const BinaryFunction *function = graph->function, *cold = binary_cold_part(binary, function);

    *sites = (Sites){graph,
                     binary->image,
                     entrances,
                     {function, cold},
                     g_array_new(FALSE, FALSE, sizeof(Site)),
                     g_new(int, graph->block_count + 1),
                     g_new0(bool, graph->block_count)};
    if (graph->entry == NO_BLOCK ||
        !entrances_any(entrances, USE_CALLED, function->address, function->address + 1) ||
        !is_all_code(sites, function) || (cold && !is_all_code(sites, cold)) || !list_sites(sites))
        return REFUSAL_NOT_CODE;
    if (entrances_any(entrances, USE_MOVED, function->address, function->address + 1))
        return REFUSAL_RELOCATED;
    if (has_unknown_instruction(sites))
        return REFUSAL_UNKNOWN_INSTRUCTION;
    if (graph->unresolved_jumps > 0)
        return REFUSAL_UNRESOLVED_JUMP;
    if (entrances_any(entrances, USE_OBSCURE, function->address, function->address + 1))
        return REFUSAL_UNKNOWN_ENTRANCE;
    return find_ways_in(sites);
}

static void sites_clear(Sites *sites)
{
    g_clear_pointer(&sites->all, g_array_unref);
    g_clear_pointer(&sites->first_site, g_free);
    g_clear_pointer(&sites->reached, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sites, sites_clear)

/* ---- The patches ----
 *
 * The original is followed from each way in, one straight run of instructions at a time, until a patch fits.
 *
 * A patch within one instruction is the safest, so that is preferred outside loops. In a loop it goes as
 * early as it can, since what runs before it is not counted.
 *
 * A patch may cover the target of a jump, as long as that jump runs only in the copy. If it turns out to run
 * in the original, the target is pinned, so that nothing covers it, and all patches are placed again.
 *
 * The cases of a switch that fall through can lie closer together than a patch is long. Then the copy steers:
 * it jumps to its own cases. Should anything else lead to those of the original, they still run rightly. */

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

/* Bytes are code if control is known to get there: from the entry, a landing pad, a call or a jump. A mere
 * pointer proves nothing, since hand-written assembly keeps tables among its instructions. */
#include "count/sites.h"

#include "base/sorted.h"
#include "binary/instruction.h"
#include "binary/native/scan.h"
#include "binary/private.h"
#include "binary/work.h"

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

bool sites_can_steer(const FlowGraph *graph, const Block *block)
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

        const bool can_steer = sites_can_steer(sites->graph, block);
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

Refusal sites_find(Sites *sites, Binary *binary, const Entrances *entrances, const FlowGraph *graph)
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

void sites_clear(Sites *sites)
{
    g_clear_pointer(&sites->all, g_array_unref);
    g_clear_pointer(&sites->first_site, g_free);
    g_clear_pointer(&sites->reached, g_free);
}

bool sites_computes(const Sites *sites, int index)
{
    const Site *site = sites_get(sites, index);
    Code code = block_code(&sites->graph->blocks[site->block]);

    return scan_computes(&code, site->address, &(Scan){.size = site->size, .may_compute = site->may_compute});
}

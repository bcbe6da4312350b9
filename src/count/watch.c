/* Not all ways within a refused function are known, so a watch is more careful than other patches. It lies on
 * the straight run from a way in, which is code whatever the rest may be. It replaces several instructions
 * only where every jump is known, and none leads between them. */
#include "count/watch.h"

#include "binary/instruction.h"
#include "binary/native/scan.h"
#include "binary/private.h"
#include "binary/work.h"
#include "count/native/movable.h"
#include "format/plan.h"

typedef struct {
    const Entrances *entrances;
    const FlowGraph *graph;
    bool knows_all_ways, may_hold_data;
    GArray *pieces;
} Watcher;

/* The first address from START up to END at which control may come from outside, or END. */
static uint64_t next_way_in(const Entrances *entrances, uint64_t start, uint64_t end)
{
    return entrances_next(entrances, USE_ENTERED, start, entrances_next(entrances, USE_CALLED, start, end));
}

/* Tables among the code seem to call each other, so a call proves something only if it comes from code. */
static bool is_proven_code(const Entrances *entrances, const BinaryFunction *function)
{
    const uint64_t entry = function->address;

    return entrances_any(entrances, USE_DESCRIBED, entry, entry + 1) ||
           entrances_any(entrances, USE_VOUCHED, entry, entry + 1) ||
           (function->symbol && entrances_any(entrances, USE_CALLED, entry, entry + 1));
}

/* Whether something points to the entry, and all the ways from there are well formed, with arithmetic on one.
 */
static bool could_be_called(const Entrances *entrances, const FlowGraph *graph)
{
    const uint64_t entry = graph->function->address;
    g_autofree bool *is_reached = g_new0(bool, graph->block_count);
    Work work = {0};
    bool leaves = false;

    flow_reach(graph, graph->entry, is_reached);
    for (int i = 0; i < graph->block_count; i++) {
        if (!is_reached[i])
            continue;
        if (graph->blocks[i].ending == BLOCK_STOPS || graph->blocks[i].ending == BLOCK_UNRESOLVED)
            return false;

        const Work own = work_of_block(&graph->blocks[i]);

        work_add(&work, &own);
        leaves |= graph->blocks[i].ending == BLOCK_LEAVES;
    }
    return leaves && work.sp_flops + work.dp_flops > 0 &&
           !entrances_any(entrances, USE_READ, entry, entry + 1) &&
           (entrances_any(entrances, USE_TAKEN, entry, entry + 1) ||
            entrances_any(entrances, USE_GUESSED, entry, entry + 1));
}

/* Otherwise, code is what is never read, and decodes from its start to well beyond its end: a few bytes
 * of a table may do so by chance. */
bool watch_is_code(Binary *binary, const Entrances *entrances, const FlowGraph *graph)
{
    enum { BEYOND = 256 };
    const uint64_t start = graph->function->address, end = span_end(graph->function);
    const Code whole = image_code_between(binary->image, start, end);
    Code code = image_code_between(binary->image, start, end + 2 * BEYOND);
    Instruction instruction;

    if (is_proven_code(entrances, graph->function) || could_be_called(entrances, graph))
        return true;
    while (code.address < end + BEYOND && instruction_next(&code, &instruction))
        if (instruction.kind == INSTRUCTION_INVALID)
            return false;
    return !entrances_any(entrances, USE_READ, start, end) &&
           !work_of_block(&(Block){start, start + whole.size, whole.bytes}).unknown;
}

/* Whether a patch may replace the instructions from START up to END, of which there are SEVERAL or one. */
static bool may_replace(const Watcher *watcher, uint64_t start, uint64_t end, bool several)
{
    for (int use = 0; use < USE_COUNT; use++)
        if ((several || use != USE_GUESSED) && entrances_any(watcher->entrances, use, start + 1, end))
            return false;
    return !entrances_any(watcher->entrances, USE_READ, start, end) && (!several || watcher->knows_all_ways);
}

/* The end of what a patch at START in BLOCK would replace, or 0 if it may not. */
static uint64_t patch_end(const Watcher *watcher, const Block *block, uint64_t start)
{
    const Code code = block_code(block);
    Movable movable;
    Scan scan;

    for (uint64_t address = start; address < block->end; address += scan.size) {
        scan_instruction(&code, address, &scan);
        if (scan.kind == SCAN_CALL || scan.kind == SCAN_MARKER ||
            !movable_decode(&movable, address, block->bytes + (address - block->address), scan.size))
            return 0;
        if (address + scan.size - start >= PLAN_JUMP_SIZE)
            return may_replace(watcher, start, address + scan.size, address > start) ? address + scan.size
                                                                                     : 0;
    }
    return 0;
}

/* Ways in come in the order of their addresses, so an earlier one may have passed this one on its run. */
static bool is_ahead_of_watch(const Watcher *watcher, const Block *block, uint64_t way_in)
{
    const GArray *pieces = watcher->pieces;
    const uint64_t last = pieces->len ? g_array_index(pieces, Piece, pieces->len - 1).address : 0;

    return way_in <= last && last < block->end;
}

/* A watch there would slow a loop, and count its iterations. */
static bool is_jumped_back_to(const FlowGraph *graph, int block)
{
    for (int i = block; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            if (graph->blocks[i].successors[j] == block)
                return true;
    return false;
}

static bool watch_way_in(Watcher *watcher, uint64_t way_in)
{
    const int index = flow_block_at(watcher->graph, way_in);

    if (index == NO_BLOCK)
        return false;

    const Block *block = &watcher->graph->blocks[index];
    if (block->is_landing_pad && block->address == way_in) /* the function had been entered before */
        return true;
    if (is_ahead_of_watch(watcher, block, way_in))
        return true;
    if (is_jumped_back_to(watcher->graph, index) ||
        (watcher->may_hold_data && way_in != watcher->graph->function->address))
        return false;

    Work work = {0};
    for (uint64_t address = block->address, next = address; work_next(block, &next, &work); address = next) {
        if (next <= way_in)
            continue;
        if (address < way_in || work.calls)
            return false;

        const uint64_t end = patch_end(watcher, block, address);
        if (end) {
            const Piece piece = {address,  end,      block->bytes + (address - block->address),
                                 NO_PIECE, NO_PIECE, 0};

            g_array_append_val(watcher->pieces, piece);
            return true;
        }
    }
    return false;
}

/* A pointer to the start of a block is the function's own label, and one to bytes that nothing reaches is its
 * table. Any other may be called. */
static bool has_foreign_pointer(const Watcher *watcher, const BinaryFunction *part, const bool *reached)
{
    for (uint64_t address = part->address, end = span_end(part);
         (address = entrances_next(watcher->entrances, USE_TAKEN, address, end)) < end; address++) {
        const int block = flow_block_at(watcher->graph, address);

        if (block != NO_BLOCK && reached[block] && watcher->graph->blocks[block].address != address &&
            next_way_in(watcher->entrances, address, end) != address)
            return true;
    }
    return false;
}

static bool watch_part(Watcher *watcher, const BinaryFunction *part, const bool *reached)
{
    /* A cold part has an unwind entry, but only its function leads to its start. */
    const uint64_t start = part->address + (part != watcher->graph->function), end = span_end(part);

    for (uint64_t address = start; (address = next_way_in(watcher->entrances, address, end)) < end; address++)
        if (!watch_way_in(watcher, address))
            return false;
    return !has_foreign_pointer(watcher, part, reached);
}

/* The other refusals say that the program minds its code being changed. */
static bool allows_watch(Refusal refusal)
{
    return refusal == REFUSAL_UNRESOLVED_JUMP || refusal == REFUSAL_UNKNOWN_ENTRANCE ||
           refusal == REFUSAL_NO_ROOM || refusal == REFUSAL_NOT_CODE || refusal == REFUSAL_UNMOVABLE ||
           refusal == REFUSAL_UNKNOWN_INSTRUCTION;
}

Route *watch_new(Binary *binary, const Entrances *entrances, const FlowGraph *graph, Patching *patching)
{
    const BinaryFunction *function = graph->function, *cold = binary_cold_part(binary, function);
    const uint64_t entry = function->address;

    g_array_set_size(patching->patches, 0);
    if (!allows_watch(patching->refusal) || graph->entry == NO_BLOCK ||
        !is_proven_code(entrances, function) || entrances_any(entrances, USE_MOVED, entry, entry + 1))
        return NULL;

    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autofree bool *reached = g_new0(bool, graph->block_count);
    Watcher watcher = {entrances, graph,
                       graph->unresolved_jumps == 0 &&
                           !entrances_any(entrances, USE_OBSCURE, entry, entry + 1),
                       patching->refusal == REFUSAL_NOT_CODE, pieces};

    flow_reach(graph, graph->entry, reached);
    if (!watch_part(&watcher, function, reached) || (cold && !watch_part(&watcher, cold, reached)))
        return NULL;

    Route *route = g_new(Route, 1);
    *route = (Route){g_array_ref(pieces), g_array_new(FALSE, FALSE, sizeof(int)), 1, g_bytes_new(NULL, 0)};
    for (int i = 0; i < (int)pieces->len; i++) {
        g_array_append_val(route->entries, i);
        g_array_append_val(patching->patches, g_array_index(pieces, Piece, i).address);
    }
    return route;
}

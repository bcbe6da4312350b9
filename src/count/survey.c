/* Bytes are code if control is known to get there: from the entry, a landing pad, a call or a jump. A mere
 * pointer proves nothing, since hand-written assembly keeps tables among its instructions. */
#include "count/survey.h"

#include "base/sorted.h"
#include "binary/instruction.h"
#include "binary/native/scan.h"
#include "binary/private.h"
#include "binary/work.h"

typedef struct {
    Survey *survey;
    const Image *image;
    const Entrances *entrances;
    const BinaryFunction *parts[2]; /* the second may be NULL */
} Surveyor;

static Code code_of(const Block *block)
{
    return (Code){block->address, block->end - block->address, block->bytes};
}

static bool has_use(const Surveyor *surveyor, Use use, uint64_t start, uint64_t end)
{
    return entrances_next(surveyor->entrances, use, start, end) < end;
}

static const BinaryFunction *part_of(const Surveyor *surveyor, const Site *site)
{
    return surveyor->parts[site->address - surveyor->parts[0]->address >= surveyor->parts[0]->size];
}

static bool is_padding(const Image *image, uint64_t start, uint64_t end)
{
    Code code = image_code_between(image, start, end);

    instruction_skip_padding(&code);
    return code.size == 0;
}

/* Whether PART is all instructions, none of which is read as data. */
static bool is_all_code(const Surveyor *surveyor, const BinaryFunction *part)
{
    const FlowGraph *graph = surveyor->survey->graph;
    uint64_t address = part->address;

    for (int i = 0; i < graph->block_count; i++) {
        const Block *block = &graph->blocks[i];

        if (block->address - part->address >= part->size)
            continue;
        if (block->address > address && !is_padding(surveyor->image, address, block->address))
            return false;
        address = block->end;
    }
    return is_padding(surveyor->image, address, span_end(part)) &&
           !has_use(surveyor, USE_READ, part->address, span_end(part));
}

static bool list_sites(Survey *survey)
{
    const FlowGraph *graph = survey->graph;
    int count = 0;
    Scan scan;

    for (int i = 0; i < graph->block_count; i++) {
        Code code = code_of(&graph->blocks[i]);

        survey->first_site[i] = count;
        g_array_set_size(survey->sites, (unsigned)((uint64_t)count + code.size));
        for (uint64_t address = code.address; address < graph->blocks[i].end; address += scan.size) {
            scan_instruction(&code, address, &scan);
            if (scan.kind == SCAN_INVALID)
                return false;
            *survey_site(survey, count++) =
                (Site){address, i, scan.size, scan.kind, scan.may_compute, scan.is_extended};
        }
    }
    survey->first_site[graph->block_count] = count;
    g_array_set_size(survey->sites, (unsigned)count);
    return true;
}

/* The first instruction at or after ADDRESS, or their number. */
static int site_from(const Survey *survey, uint64_t address)
{
    return SORTED_FROM((const Site *)survey->sites->data, survey->sites->len, address, address);
}

/* Unless it IS_SURE, the way in may be an entry of one of the function's own jump tables. */
static void enter(Survey *survey, int index, bool is_sure)
{
    survey_site(survey, index)->is_entered |= is_sure;
    survey_site(survey, index)->is_way_in = true;
    flow_reach(survey->graph, survey_site(survey, index)->block, survey->reached);
}

/* Control that arrives in padding runs on into the next instruction of PART, if there is one. */
static void enter_at_or_after(Survey *survey, const BinaryFunction *part, uint64_t address)
{
    int index = site_from(survey, address);

    if (index < (int)survey->sites->len && survey_site(survey, index)->address < span_end(part))
        enter(survey, index, true);
}

/* A graph lets a jump through a pointer lead to every address that is taken, even to a table that follows the
 * code. Such a table gives itself away by running off the function's end. */
static bool runs_off_the_end(const Survey *survey, int block)
{
    const Block *blocks = survey->graph->blocks;

    while (blocks[block].ending == BLOCK_FALLS || blocks[block].ending == BLOCK_BRANCHES) {
        if (block + 1 == survey->graph->block_count || blocks[block + 1].address != blocks[block].end)
            return true;
        block++;
    }
    return blocks[block].ending == BLOCK_LEAVES &&
           survey_site(survey, survey->first_site[block + 1] - 1)->kind == SCAN_PLAIN;
}

static Refusal follow_use(const Surveyor *surveyor, const BinaryFunction *part, Use use, uint64_t address)
{
    Survey *survey = surveyor->survey;
    int block = flow_block_at(survey->graph, address), index = site_from(survey, address);
    bool is_pointer = use == USE_TAKEN || use == USE_GUESSED;

    if (block == NO_BLOCK) {
        if (use == USE_TAKEN)
            return REFUSAL_NOT_CODE;
        if (use != USE_GUESSED)
            enter_at_or_after(survey, part, address);
        return REFUSAL_NONE;
    }
    if (is_pointer &&
        (!survey->reached[block] || (block != survey->graph->entry && runs_off_the_end(survey, block))))
        return REFUSAL_NOT_CODE;
    if (index < (int)survey->sites->len && survey_site(survey, index)->address == address)
        enter(survey, index, use != USE_GUESSED);
    else if (use != USE_GUESSED)
        return REFUSAL_UNKNOWN_ENTRANCE;
    return REFUSAL_NONE;
}

static Refusal follow_uses(const Surveyor *surveyor, Use use)
{
    Refusal refusal = REFUSAL_NONE;

    for (size_t i = 0; i < G_N_ELEMENTS(surveyor->parts) && surveyor->parts[i]; i++) {
        const BinaryFunction *part = surveyor->parts[i];
        uint64_t end = span_end(part);

        for (uint64_t address = part->address;
             !refusal && (address = entrances_next(surveyor->entrances, use, address, end)) < end; address++)
            refusal = follow_use(surveyor, part, use, address);
    }
    return refusal;
}

/* Even a call that seems never to return may do so, once another library has replaced its callee. */
static void follow_returns(const Surveyor *surveyor)
{
    Survey *survey = surveyor->survey;

    for (bool reached_more = true; reached_more;) {
        reached_more = false;
        for (int i = 0; i + 1 < (int)survey->sites->len; i++) {
            const Site *call = survey_site(survey, i), *next = call + 1;

            if (call->kind == SCAN_CALL && survey->reached[call->block] &&
                part_of(surveyor, call) == part_of(surveyor, next)) {
                reached_more |= !survey->reached[next->block];
                enter(survey, i + 1, true);
            }
        }
    }
}

bool survey_can_steer(const FlowGraph *graph, const Block *block)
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

static void follow_switches(Survey *survey)
{
    for (int i = 0; i < survey->graph->block_count; i++) {
        const Block *block = &survey->graph->blocks[i];

        if (!survey->reached[i] || block->ending != BLOCK_SWITCHES)
            continue;

        const bool can_steer = survey_can_steer(survey->graph, block);
        for (int j = 0; j < block->successor_count; j++) {
            enter(survey, survey->first_site[block->successors[j]], !can_steer);
            survey_site(survey, survey->first_site[block->successors[j]])->is_case |= can_steer;
        }
    }
}

static bool has_stray_arithmetic(const Survey *survey)
{
    for (int i = 0; i < (int)survey->sites->len; i++)
        if (!survey->reached[survey_site(survey, i)->block] && survey_computes(survey, i))
            return true;
    return false;
}

static bool has_unknown_instruction(const Survey *survey)
{
    for (int i = 0; i < (int)survey->sites->len; i++) {
        const Site *site = survey_site(survey, i);
        Work work;

        if (site->is_extended &&
            work_next(&survey->graph->blocks[site->block], &(uint64_t){site->address}, &work) && work.unknown)
            return true;
    }
    return false;
}

static Refusal find_ways_in(const Surveyor *surveyor)
{
    static const Use surest_first[] = {USE_CALLED, USE_ENTERED, USE_TAKEN, USE_GUESSED};
    Survey *survey = surveyor->survey;
    Refusal refusal = REFUSAL_NONE;

    for (size_t i = 0; i < G_N_ELEMENTS(surest_first) && !refusal; i++)
        refusal = follow_uses(surveyor, surest_first[i]);
    if (refusal)
        return refusal;
    follow_returns(surveyor);
    follow_switches(survey);
    return has_stray_arithmetic(survey) ? REFUSAL_UNKNOWN_ENTRANCE : REFUSAL_NONE;
}

Refusal survey_function(Survey *survey, Binary *binary, const Entrances *entrances, const FlowGraph *graph)
{
    const BinaryFunction *function = graph->function, *cold = binary_cold_part(binary, function);
    Surveyor surveyor = {survey, binary->image, entrances, {function, cold}};

    *survey = (Survey){graph, g_array_new(FALSE, FALSE, sizeof(Site)), g_new(int, graph->block_count + 1),
                       g_new0(bool, graph->block_count)};
    if (graph->entry == NO_BLOCK ||
        !has_use(&surveyor, USE_CALLED, function->address, function->address + 1) ||
        !is_all_code(&surveyor, function) || (cold && !is_all_code(&surveyor, cold)) || !list_sites(survey))
        return REFUSAL_NOT_CODE;
    if (has_use(&surveyor, USE_MOVED, function->address, function->address + 1))
        return REFUSAL_RELOCATED;
    if (has_unknown_instruction(survey))
        return REFUSAL_UNKNOWN_INSTRUCTION;
    if (graph->unresolved_jumps > 0)
        return REFUSAL_UNRESOLVED_JUMP;
    if (has_use(&surveyor, USE_OBSCURE, function->address, function->address + 1))
        return REFUSAL_UNKNOWN_ENTRANCE;
    return find_ways_in(&surveyor);
}

void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->sites, g_array_unref);
    g_clear_pointer(&survey->first_site, g_free);
    g_clear_pointer(&survey->reached, g_free);
}

bool survey_computes(const Survey *survey, int index)
{
    const Site *site = survey_site(survey, index);
    Code code = code_of(&survey->graph->blocks[site->block]);

    return scan_computes(&code, site->address, &(Scan){.size = site->size, .may_compute = site->may_compute});
}

/* Code is decoded in one sweep, since compilers put no data in it. Where the sweep is wrong, a jump
 * leads into the middle of an instruction, and is reported as unresolved. */
#include "binary/flow/listing.h"

#include "base/sorted.h"
#include "binary/flow/landing_pads.h"
#include "binary/flow/noreturn.h"
#include "binary/private.h"

static BlockEnd ending_of(Binary *binary, const Instruction *instruction)
{
    switch (instruction->kind) {
    case INSTRUCTION_CALL:
        return noreturn_call(binary, instruction) ? BLOCK_STOPS : BLOCK_FALLS;
    case INSTRUCTION_JUMP:
        return instruction->target ? BLOCK_JUMPS : BLOCK_UNRESOLVED;
    case INSTRUCTION_BRANCH:
        return BLOCK_BRANCHES;
    case INSTRUCTION_RETURN:
        return BLOCK_LEAVES;
    case INSTRUCTION_TRAP:
        return BLOCK_STOPS;
    default:
        return BLOCK_FALLS;
    }
}

/* No instruction follows STEP. ENDING applies if it has none of its own. */
static void cut_after(Step *step, BlockEnd ending)
{
    step->falls = false;
    if (step->ending == BLOCK_FALLS)
        step->ending = ending;
}

static void add_part(Listing *listing, const BinaryFunction *part)
{
    enum { BATCH = 1024 };
    Code code = image_code_of(listing->binary->image, part);
    int first = listing->step_count, capacity = first;
    Instruction instruction;

    for (const uint8_t *bytes = code.bytes; instruction_next(&code, &instruction); bytes = code.bytes) {
        if (instruction.kind == INSTRUCTION_INVALID) {
            if (listing->step_count > first)
                cut_after(&listing->steps[listing->step_count - 1], BLOCK_STOPS);
            continue;
        }
        if (listing->step_count == capacity) {
            capacity += MAX(capacity, BATCH);
            listing->steps = g_renew(Step, listing->steps, capacity);
        }

        BlockEnd ending = ending_of(listing->binary, &instruction);
        listing->steps[listing->step_count++] =
            (Step){instruction, bytes,   ending,
                   NO_EDGE,     NO_EDGE, .falls = ending == BLOCK_FALLS || ending == BLOCK_BRANCHES};
    }

    /* Only assembly runs on into the next function. A compiler ends with a call if that never returns. */
    if (listing->step_count > first) {
        Step *last = &listing->steps[listing->step_count - 1];

        cut_after(last, last->instruction.kind == INSTRUCTION_CALL ? BLOCK_STOPS : BLOCK_LEAVES);
    }
}

static void follow_jump(Listing *listing, int index)
{
    Step *step = &listing->steps[index];

    if (!listing_holds(listing, step->instruction.target)) {
        if (step->ending == BLOCK_JUMPS)
            step->ending = BLOCK_LEAVES;
        return;
    }

    int target = listing_step_at(listing, step->instruction.target);
    if (target == NO_STEP)
        step->ending = BLOCK_UNRESOLVED;
    else if (target != index + 1 || !step->falls)
        listing_connect(listing, index, target);
}

static void mark_landing_pads(Listing *listing, const BinaryFunction *part)
{
    g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    landing_pads_read(listing->binary->image, part->address, pads, calls);
    for (unsigned i = 0; i < pads->len; i++) {
        int pad = listing_step_at(listing, g_array_index(pads, uint64_t, i));

        if (pad == NO_STEP)
            continue;
        listing->steps[pad].is_landing_pad = true;
        listing->steps[pad].thrower = g_array_index(calls, uint64_t, i);
    }
}

Listing *listing_new(Binary *binary, const BinaryFunction *function)
{
    Listing *listing = g_new0(Listing, 1);
    const BinaryFunction *cold = binary_cold_part(binary, function);

    listing->binary = binary;
    listing->edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    if (cold && cold->address < function->address)
        listing->parts[listing->part_count++] = cold;
    listing->parts[listing->part_count++] = function;
    if (cold && cold->address > function->address)
        listing->parts[listing->part_count++] = cold;

    for (int i = 0; i < listing->part_count; i++)
        add_part(listing, listing->parts[i]);
    for (int i = 0; i < listing->part_count; i++)
        mark_landing_pads(listing, listing->parts[i]);
    for (int i = 0; i < listing->step_count; i++)
        if (listing->steps[i].ending == BLOCK_JUMPS || listing->steps[i].ending == BLOCK_BRANCHES)
            follow_jump(listing, i);
    listing->entry = listing_step_at(listing, function->address);
    return listing;
}

void listing_free(Listing *listing)
{
    g_array_unref(listing->edges);
    g_free(listing->steps);
    g_free(listing);
}

bool listing_holds(const Listing *listing, uint64_t address)
{
    for (int i = 0; i < listing->part_count; i++)
        if (address - listing->parts[i]->address < listing->parts[i]->size)
            return true;
    return false;
}

int listing_step_at(const Listing *listing, uint64_t address)
{
    int index = SORTED_UP_TO(listing->steps, listing->step_count, instruction.address, address) - 1;

    return index >= 0 && listing->steps[index].instruction.address == address ? index : NO_STEP;
}

void listing_connect(Listing *listing, int from, int to)
{
    Edge edge = {from, to, listing->steps[to].first_in, listing->steps[from].first_out};

    listing->steps[to].first_in = listing->steps[from].first_out = (int)listing->edges->len;
    g_array_append_val(listing->edges, edge);
}

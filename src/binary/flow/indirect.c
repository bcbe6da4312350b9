/* An indirect jump goes through a jump table, or to a pointer, or to an address that it computes otherwise.
 *
 * A pointer can lead into the function only at a label whose address is taken. With no such label the jump
 * is a tail call; with some, it may reach any of them.
 *
 * New edges give values new origins, so all jumps are examined again until no edge is added. */
#include "binary/flow/indirect.h"

#include "binary/flow/jump_table.h"
#include "binary/flow/labels.h"
#include "binary/private.h"

enum { ROUND_LIMIT = 32, EDGE_LIMIT = 1 << 22 };

typedef struct {
    int step;
    bool has_table;
    bool is_open_ended; /* nothing in the code says where its table ends */
} Jump;

typedef struct {
    Listing *listing;
    OriginTracer *tracer;
    GArray *tables; /* of JumpTable: those of this round */
    GArray *labels; /* found on demand */
    int *last_jump; /* by step: one more than the last jump that was seen to lead there */
} Follower;

/* False if no instruction of the function begins at ADDRESS. */
static bool lead_to(Follower *follower, int jump, uint64_t address)
{
    int target = listing_step_at(follower->listing, address);

    if (target != NO_STEP && follower->last_jump[target] != jump + 1) {
        follower->last_jump[target] = jump + 1;
        listing_connect(follower->listing, jump, target);
    }
    return target != NO_STEP;
}

/* Forgets what was found about JUMP, but for its edges. */
static void reopen(Follower *follower, int jump)
{
    Listing *listing = follower->listing;

    listing->steps[jump].ending = BLOCK_UNRESOLVED;
    for (int i = listing->steps[jump].first_out; i != NO_EDGE; i = listing_edge(listing, i)->next_out)
        follower->last_jump[listing_edge(listing, i)->to] = jump + 1;
}

static void resolve(Step *step)
{
    step->ending = step->first_out == NO_EDGE ? BLOCK_LEAVES : BLOCK_SWITCHES;
}

static void follow_tables(Follower *follower, Jump *jump)
{
    g_autoptr(GArray) tables = jump_tables_find(follower->listing, follower->tracer, jump->step);
    Step *step = &follower->listing->steps[jump->step];
    const Image *image = follower->listing->binary->image;

    *jump = (Jump){jump->step, .has_table = tables != NULL};
    step->is_closed = jump->has_table;
    reopen(follower, jump->step);
    if (!tables)
        return;
    for (unsigned i = 0; i < tables->len; i++) {
        const JumpTable *table = &g_array_index(tables, JumpTable, i);

        for (uint64_t entry = 0; entry < table->count; entry++)
            step->is_closed &= lead_to(follower, jump->step, jump_table_target(image, table, entry));
        step->is_closed &= table->is_bounded;
        jump->is_open_ended |= !table->is_bounded;
    }
    g_array_append_vals(follower->tables, tables->data, tables->len);
    resolve(step);
}

static bool yields_pointer(const Effect *effect)
{
    if (effect->kind == EFFECT_ADDRESS)
        return effect->source.base == NO_REGISTER && effect->source.index == NO_REGISTER;
    if (effect->kind == EFFECT_COPY || effect->kind == EFFECT_SELECT)
        return effect->source.kind == PLACE_CONSTANT || effect->source_size == sizeof(uint64_t);
    return effect->kind == EFFECT_RECEIVE;
}

/* Whether no arithmetic has touched the target of JUMP. */
static bool goes_to_pointer(OriginTracer *tracer, int jump)
{
    Place operand = origin_tracer_effect(tracer, jump)->target;

    if (operand.kind == PLACE_MEMORY && !place_is_local(operand))
        return true;

    g_autoptr(GArray) origins = origin_tracer_origins(tracer, jump, operand);
    for (unsigned i = 0; origins && i < origins->len; i++) {
        int origin = g_array_index(origins, Origin, i).step;

        if (origin != NO_STEP && !yields_pointer(origin_tracer_effect(tracer, origin)))
            return false;
    }
    return origins != NULL;
}

/* Whether the function takes down its frame in the run of instructions that JUMP ends. */
static bool ends_epilogue(const Listing *listing, int jump)
{
    const Image *image = listing->binary->image;
    int first = jump;

    while (first > 0 && listing->steps[first].first_in == NO_EDGE &&
           listing->steps[first - 1].ending == BLOCK_FALLS)
        first--;
    return image_has_frame_at(image, listing->steps[first].instruction.address) &&
           !image_has_frame_at(image, listing->steps[jump].instruction.address);
}

static bool is_case_of_switch(const Follower *follower, const Label *label)
{
    for (unsigned i = 0; i < follower->tables->len; i++) {
        const JumpTable *table = &g_array_index(follower->tables, JumpTable, i);

        if (label->holder - table->address < table->count * (uint64_t)table->entry_size)
            return true;
    }
    return false;
}

static void follow_pointer(Follower *follower, int jump)
{
    Listing *listing = follower->listing;
    Step *step = &listing->steps[jump];
    bool has_frame = image_has_frame_at(listing->binary->image, step->instruction.address);

    if (ends_epilogue(listing, jump)) {
        resolve(step);
        return;
    }
    if (!goes_to_pointer(follower->tracer, jump))
        return;
    if (!follower->labels)
        follower->labels = labels_find(listing, follower->tracer);

    bool has_own_labels = false;
    for (unsigned i = 0; i < follower->labels->len && !has_own_labels; i++)
        has_own_labels = !is_case_of_switch(follower, &g_array_index(follower->labels, Label, i));
    reopen(follower, jump);
    for (unsigned i = 0; (has_own_labels || has_frame) && i < follower->labels->len; i++)
        lead_to(follower, jump, g_array_index(follower->labels, Label, i).address);
    if (step->first_out != NO_EDGE || !has_frame)
        resolve(step);
}

/* Pointers wait until the tables are done, since only then is it known which labels are cases. */
static bool follow_all(Follower *follower, GArray *jumps)
{
    const GArray *edges = follower->listing->edges;
    Jump *first = &g_array_index(jumps, Jump, 0), *end = first + jumps->len;

    for (int round = 0; round < ROUND_LIMIT && edges->len < EDGE_LIMIT; round++) {
        unsigned before = edges->len;

        g_array_set_size(follower->tables, 0);
        for (Jump *jump = first; jump < end && edges->len < EDGE_LIMIT; jump++)
            follow_tables(follower, jump);
        if (edges->len > before)
            continue;
        for (Jump *jump = first; jump < end && edges->len < EDGE_LIMIT; jump++)
            if (!jump->has_table)
                follow_pointer(follower, jump->step);
        if (edges->len == before)
            return true;
    }
    return false;
}

/* Code that nothing leads to may be a case which was missed. */
static bool has_orphan_code(const Listing *listing)
{
    bool reached = false;

    for (int i = 0; i < listing->step_count; i++) {
        const Step *step = &listing->steps[i];

        reached |= listing_is_entered(listing, i);
        if (!reached && step->instruction.kind != INSTRUCTION_PADDING)
            return true;
        reached &= step->falls;
    }
    return false;
}

/* Settles the jumps through the global offset table, and returns the others. */
static GArray *find_jumps(Listing *listing)
{
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(Jump));

    for (int i = 0; i < listing->step_count; i++) {
        Step *step = &listing->steps[i];

        if (step->instruction.kind != INSTRUCTION_JUMP || step->instruction.target)
            continue;
        if (step->instruction.slot && image_is_in_got(listing->binary->image, step->instruction.slot))
            step->ending = BLOCK_LEAVES;
        else
            g_array_append_val(jumps, ((Jump){i}));
    }
    return jumps;
}

void indirect_jumps_follow(Listing *listing)
{
    g_autoptr(GArray) jumps = find_jumps(listing);

    if (jumps->len == 0)
        return;

    g_autoptr(OriginTracer) tracer = origin_tracer_new(listing);
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(JumpTable));
    g_autofree int *last_jump = g_new0(int, listing->step_count);
    Follower follower = {listing, tracer, tables, NULL, last_jump};
    bool settled = follow_all(&follower, jumps), has_orphans = has_orphan_code(listing);

    for (unsigned i = 0; i < jumps->len; i++) {
        const Jump *jump = &g_array_index(jumps, Jump, i);

        if (!settled || (jump->is_open_ended && has_orphans))
            listing->steps[jump->step].ending = BLOCK_UNRESOLVED;
    }
    g_clear_pointer(&follower.labels, g_array_unref);
}

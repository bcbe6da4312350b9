/* An indirect jump goes through a jump table, or to a pointer, or to an address that it computes otherwise.
 *
 * A pointer can lead into the function only at a label whose address is taken. With no such label the jump
 * is a tail call; with some, it may reach any of them.
 *
 * New edges give values new origins, so all jumps are examined again until no edge is added. */
#include "binary/flow/indirect.h"

#include "base/array.h"
#include "binary/flow/labels.h"
#include "binary/flow/origins.h"
#include "binary/private.h"

/* ---- Jump tables ----
 *
 * A switch jumps to table[index], or in position-independent code to base + table[index].
 *
 * Compilers spread these few operations over the function: the table's address may be hoisted out of a loop
 * and spilled. So no sequence of instructions is matched; each operand is traced to its origin. */

typedef struct {
    uint64_t address;
    uint64_t base; /* is added to each entry; 0 for a table of addresses */
    int entry_size;
    bool is_signed;
    uint64_t count;
    bool is_bounded; /* by a comparison or a mask. If not, COUNT ends where entries leave the function */
} JumpTable;

enum { ENTRY_LIMIT = 1 << 16 };

typedef struct {
    const Listing *listing;
    OriginTracer *tracer;
    GArray *tables;
} Search;

/* A register, and the step that reads it. */
typedef struct {
    int step;
    Operand operand;
} Use;

/* Where an entry leads; 0 if the file does not hold it. */
static uint64_t jump_table_target(const Image *image, const JumpTable *table, uint64_t index)
{
    EhBytes bytes = image_bytes_from(image, table->address + index * (uint64_t)table->entry_size);
    Cursor cursor = cursor_over(bytes.data, bytes.size);
    uint64_t entry = cursor_uint(&cursor, (size_t)table->entry_size);
    uint64_t sign = table->is_signed ? UINT64_C(1) << (CHAR_BIT * table->entry_size - 1) : 0;

    return cursor.failed ? 0 : table->base + ((entry ^ sign) - sign);
}

/* Turns the USE of an offset into that of the index which was multiplied by SIZE to give it. */
static bool unscale(OriginTracer *tracer, Use *use, int size)
{
    g_autoptr(GArray) origins = origin_tracer_origins(tracer, use->step, use->operand);

    use->step = origins && origins->len == 1 ? g_array_index(origins, Origin, 0).step : NO_STEP;
    if (use->step == NO_STEP)
        return false;

    const Effect *effect = origin_tracer_effect(tracer, use->step);
    const Operand *source = &effect->source;
    if (effect->kind == EFFECT_SHIFT_LEFT) {
        use->operand = effect->target;
        return source->kind == OPERAND_CONSTANT && source->offset == g_bit_nth_lsf((gulong)size, -1);
    }
    use->operand = operand_of_register(source->index);
    return effect->kind == EFFECT_ADDRESS && source->base == NO_REGISTER && source->scale == size &&
           source->offset == 0;
}

/* Finds the address of TABLE and its INDEX, given that STEP loads an entry from MEMORY. */
static bool locate(OriginTracer *tracer, int step, Operand memory, JumpTable *table, Use *index)
{
    Operand base = operand_of_register(memory.base);
    uint64_t start = 0;

    *index = (Use){step, operand_of_register(memory.index)};
    if (memory.index == NO_REGISTER)
        return false;
    if (memory.base != NO_REGISTER && !origin_tracer_constant(tracer, step, base, &start)) {
        if (memory.scale != 1 || !origin_tracer_constant(tracer, step, index->operand, &start))
            return false;
        index->operand = base;
    }
    table->address = start + (uint64_t)memory.offset;
    return memory.scale == table->entry_size ||
           (memory.scale == 1 && unscale(tracer, index, table->entry_size));
}

/* A case that cannot happen has no code, and its label may be the very end of the function. */
static bool is_case(const Listing *listing, uint64_t target)
{
    for (int i = 0; i < listing->part_count; i++)
        if (target == span_end(listing->parts[i]))
            return true;
    return listing_step_at(listing, target) != NO_STEP;
}

/* How many entries, up to LIMIT, are cases; with MAY_LEAVE, or lead to code outside the function. */
static uint64_t count_cases(const Listing *listing, const JumpTable *table, uint64_t limit, bool may_leave)
{
    const Image *image = listing->binary->image;
    uint64_t count = 0;

    for (; count < limit; count++) {
        uint64_t target = jump_table_target(image, table, count);

        if (!is_case(listing, target) &&
            !(may_leave && !listing_holds(listing, target) && image_code_at(image, target)))
            break;
    }
    return count;
}

/* How many entries fit before the next thing whose address the function takes, such as its next table. */
static uint64_t room_for(const Listing *listing, const JumpTable *table)
{
    uint64_t room = ENTRY_LIMIT;

    for (int i = 0; i < listing->step_count; i++) {
        const Instruction *instruction = &listing->steps[i].instruction;

        if (instruction->kind == INSTRUCTION_TAKE_ADDRESS && instruction->target > table->address)
            room = MIN(room, (instruction->target - table->address) / (uint64_t)table->entry_size);
    }
    return room;
}

static bool measure(Search *search, JumpTable *table, Use index)
{
    uint64_t limit = 0;
    Bound bound = origin_tracer_bound(search->tracer, index.step, index.operand, &limit);

    if (bound == BOUND_CHECKED && limit < ENTRY_LIMIT) {
        table->count = count_cases(search->listing, table, limit + 1, true);
        table->is_bounded = table->count > limit;
        if (table->is_bounded)
            return true;
    }

    uint64_t room = room_for(search->listing, table);
    bool masked = bound == BOUND_MASKED && limit < room;
    table->count = count_cases(search->listing, table, masked ? limit + 1 : room, false);
    table->is_bounded = masked && table->count > limit;
    return table->is_bounded || (table->base && table->count > 0 && table->count < ENTRY_LIMIT);
}

static bool add_table(Search *search, int step, Operand memory, JumpTable table)
{
    Use index;

    if (memory.kind != OPERAND_MEMORY || !locate(search->tracer, step, memory, &table, &index) ||
        !image_is_constant(search->listing->binary->image, table.address) || !measure(search, &table, index))
        return false;
    g_array_append_val(search->tables, table);
    return true;
}

static bool add_loaded(Search *search, Origin load, uint64_t base)
{
    const Effect *effect = load.effect;

    if (!effect || effect->kind != EFFECT_COPY || effect->source_size < 1 || effect->source_size > 8)
        return false;

    JumpTable table = {.base = base,
                       .entry_size = effect->source_size,
                       .is_signed = load.sign_extended || effect->extends_sign};
    return add_table(search, load.step, effect->source, table);
}

/* STEP adds ENTRY to BASE. */
static bool add_relative(Search *search, int step, Operand base, Operand entry)
{
    uint64_t address;

    if (base.kind != OPERAND_REGISTER || !origin_tracer_constant(search->tracer, step, base, &address))
        return false;
    if (entry.kind == OPERAND_MEMORY && !operand_is_local(entry))
        return add_table(search, step, entry, (JumpTable){.base = address, .entry_size = sizeof(uint64_t)});

    g_autoptr(GArray) loads = origin_tracer_origins(search->tracer, step, entry);
    for (unsigned i = 0; loads && i < loads->len; i++)
        if (!add_loaded(search, g_array_index(loads, Origin, i), address))
            return false;
    return loads != NULL;
}

static bool add_origin(Search *search, Origin origin)
{
    if (origin.step == NO_STEP)
        return false;

    const Effect *effect = origin.effect;
    Operand left = effect->target, right = effect->source;
    if (effect->kind == EFFECT_ADDRESS && right.base != NO_REGISTER && right.scale == 1 &&
        right.offset == 0) {
        left = operand_of_register(right.base);
        right = operand_of_register(right.index);
    } else if (effect->kind != EFFECT_ADD) {
        return add_loaded(search, origin, 0);
    }
    return add_relative(search, origin.step, right, left) || add_relative(search, origin.step, left, right);
}

/* The tables, an array of JumpTable, of which the step JUMP uses one on every path; otherwise NULL.
 * A table of addresses counts only if it is bounded and constant. */
static GArray *jump_tables_find(const Listing *listing, OriginTracer *tracer, int jump)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(JumpTable));
    Search search = {listing, tracer, tables};
    Operand operand = origin_tracer_effect(tracer, jump)->target;

    if (operand.kind == OPERAND_MEMORY && !operand_is_local(operand))
        return add_table(&search, jump, operand, (JumpTable){.entry_size = sizeof(uint64_t)})
                   ? g_steal_pointer(&tables)
                   : NULL;

    g_autoptr(GArray) origins = origin_tracer_origins(tracer, jump, operand);
    for (unsigned i = 0; origins && i < origins->len; i++)
        if (!add_origin(&search, g_array_index(origins, Origin, i)))
            return NULL;
    return origins ? g_steal_pointer(&tables) : NULL;
}

/* ---- Following the jumps ---- */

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
    ARRAY_FOR_EACH(const JumpTable, table, tables) {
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
        return effect->source.kind == OPERAND_CONSTANT || effect->source_size == sizeof(uint64_t);
    return effect->kind == EFFECT_RECEIVE;
}

/* Whether no arithmetic has touched the target of JUMP. */
static bool goes_to_pointer(OriginTracer *tracer, int jump)
{
    Operand operand = origin_tracer_effect(tracer, jump)->target;

    if (operand.kind == OPERAND_MEMORY && !operand_is_local(operand))
        return true;

    g_autoptr(GArray) origins = origin_tracer_origins(tracer, jump, operand);
    for (unsigned i = 0; origins && i < origins->len; i++) {
        const Effect *effect = g_array_index(origins, Origin, i).effect;

        if (effect && !yields_pointer(effect))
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
    ARRAY_FOR_EACH(const JumpTable, table, follower->tables)
        if (label->holder - table->address < table->count * (uint64_t)table->entry_size)
            return true;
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

    ARRAY_FOR_EACH(const Jump, jump, jumps)
        if (!settled || (jump->is_open_ended && has_orphans))
            listing->steps[jump->step].ending = BLOCK_UNRESOLVED;
    g_clear_pointer(&follower.labels, g_array_unref);
}

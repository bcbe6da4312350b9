/* A switch jumps to table[index], or in position-independent code to base + table[index].
 *
 * Compilers spread these few operations over the function: the table's address may be hoisted out of a loop
 * and spilled. So no sequence of instructions is matched; each operand is traced to its origin. */
#include "binary/flow/jump_table.h"

#include "binary/private.h"

enum { ENTRY_LIMIT = 1 << 16 };

typedef struct {
    const Listing *listing;
    OriginTracer *tracer;
    GArray *tables;
} Search;

/* A register, and the step that reads it. */
typedef struct {
    int step;
    Place place;
} Use;

uint64_t jump_table_target(const Image *image, const JumpTable *table, uint64_t index)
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
    g_autoptr(GArray) origins = origin_tracer_origins(tracer, use->step, use->place);

    use->step = origins && origins->len == 1 ? g_array_index(origins, Origin, 0).step : NO_STEP;
    if (use->step == NO_STEP)
        return false;

    const Effect *effect = origin_tracer_effect(tracer, use->step);
    const Place *source = &effect->source;
    if (effect->kind == EFFECT_SHIFT_LEFT) {
        use->place = effect->target;
        return source->kind == PLACE_CONSTANT && source->offset == g_bit_nth_lsf((gulong)size, -1);
    }
    use->place = place_of_register(source->index);
    return effect->kind == EFFECT_ADDRESS && source->base == NO_REGISTER && source->scale == size &&
           source->offset == 0;
}

/* Finds the address of TABLE and its INDEX, given that STEP loads an entry from MEMORY. */
static bool locate(OriginTracer *tracer, int step, Place memory, JumpTable *table, Use *index)
{
    Place base = place_of_register(memory.base);
    uint64_t start = 0;

    *index = (Use){step, place_of_register(memory.index)};
    if (memory.index == NO_REGISTER)
        return false;
    if (memory.base != NO_REGISTER && !origin_tracer_constant(tracer, step, base, &start)) {
        if (memory.scale != 1 || !origin_tracer_constant(tracer, step, index->place, &start))
            return false;
        index->place = base;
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
    Bound bound = origin_tracer_bound(search->tracer, index.step, index.place, &limit);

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

static bool add_table(Search *search, int step, Place memory, JumpTable table)
{
    Use index;

    if (memory.kind != PLACE_MEMORY || !locate(search->tracer, step, memory, &table, &index) ||
        !image_is_constant(search->listing->binary->image, table.address) || !measure(search, &table, index))
        return false;
    g_array_append_val(search->tables, table);
    return true;
}

static bool add_loaded(Search *search, Origin load, uint64_t base)
{
    const Effect *effect = load.step == NO_STEP ? NULL : origin_tracer_effect(search->tracer, load.step);

    if (!effect || effect->kind != EFFECT_COPY || effect->source_size < 1 || effect->source_size > 8)
        return false;

    JumpTable table = {.base = base,
                       .entry_size = effect->source_size,
                       .is_signed = load.sign_extended || effect->extends_sign};
    return add_table(search, load.step, effect->source, table);
}

/* STEP adds ENTRY to BASE. */
static bool add_relative(Search *search, int step, Place base, Place entry)
{
    uint64_t address;

    if (base.kind != PLACE_REGISTER || !origin_tracer_constant(search->tracer, step, base, &address))
        return false;
    if (entry.kind == PLACE_MEMORY && !place_is_local(entry))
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

    const Effect *effect = origin_tracer_effect(search->tracer, origin.step);
    Place left = effect->target, right = effect->source;
    if (effect->kind == EFFECT_ADDRESS && right.base != NO_REGISTER && right.scale == 1 &&
        right.offset == 0) {
        left = place_of_register(right.base);
        right = place_of_register(right.index);
    } else if (effect->kind != EFFECT_ADD) {
        return add_loaded(search, origin, 0);
    }
    return add_relative(search, origin.step, right, left) || add_relative(search, origin.step, left, right);
}

GArray *jump_tables_find(const Listing *listing, OriginTracer *tracer, int jump)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(JumpTable));
    Search search = {listing, tracer, tables};
    Place operand = origin_tracer_effect(tracer, jump)->target;

    if (operand.kind == PLACE_MEMORY && !place_is_local(operand))
        return add_table(&search, jump, operand, (JumpTable){.entry_size = sizeof(uint64_t)})
                   ? g_steal_pointer(&tables)
                   : NULL;

    g_autoptr(GArray) origins = origin_tracer_origins(tracer, jump, operand);
    for (unsigned i = 0; origins && i < origins->len; i++)
        if (!add_origin(&search, g_array_index(origins, Origin, i)))
            return NULL;
    return origins ? g_steal_pointer(&tables) : NULL;
}

/* Lays out a draft, with the shortest jumps that reach, and encodes it. */
#include "count/copy.h"

#include "count/x86/draft.h"

enum {
    FETCH_BLOCK = 16,
    CACHE_LINE = 64,
    SHORT_LOOP = 4 * CACHE_LINE, /* in a longer one, a line more or less is of no account */
    SHORT_JUMP = 2,
    WIDE_BRANCH = 6,
    INT3 = 0xcc,
    JMP_REL8 = 0xeb,
    JMP_REL32 = 0xe9,
    JCC_REL8 = 0x70,
    JCC_REL32 = 0x80,
    TWO_BYTE_OPCODE = 0x0f,
};

/* Instructions on a word at %gs:OFFSET, which follows them in four bytes. */
enum { GS_OPCODE_SIZE = 5, GS_SIZE = GS_OPCODE_SIZE + sizeof(uint32_t) };
static const uint8_t INC_GS[GS_OPCODE_SIZE] = {0x65, 0x48, 0xff, 0x04, 0x25};
static const uint8_t STORE_RAX[GS_OPCODE_SIZE] = {0x65, 0x48, 0x89, 0x04, 0x25};
static const uint8_t LOAD_RAX[GS_OPCODE_SIZE] = {0x65, 0x48, 0x8b, 0x04, 0x25};
static const uint8_t LEA_RAX_PLUS_1[] = {0x48, 0x8d, 0x40, 0x01};

/* ---- Layout ---- */

static uint32_t size_of(const Line *line)
{
    switch (line->kind) {
    case LINE_MOVED:
    case LINE_SKIP:
        return line->original->size;
    case LINE_JUMP:
        if (!line->jump.is_wide && line->jump.piece != NO_PIECE)
            return SHORT_JUMP;
        return line->jump.condition == ALWAYS ? PLAN_JUMP_SIZE : WIDE_BRANCH;
    case LINE_TEST:
        return line->test.size;
    case LINE_COUNT:
        return GS_SIZE;
    case LINE_COUNT_UNSEEN:
        return 4 * GS_SIZE + sizeof LEA_RAX_PLUS_1;
    default:
        return 0;
    }
}

/* A loop starts a fetch block, as compilers have it, and a short one lies in as few cache lines as it can. */
static uint32_t padding_before_loop(const Line *lines, int align, uint32_t offset)
{
    uint32_t padding = -offset % FETCH_BLOCK, size = 0;

    for (int i = align + 1; i <= lines[align].loop_end && size <= SHORT_LOOP; i++)
        size += size_of(&lines[i]);
    if (size > 0 && size <= SHORT_LOOP && (offset + padding) % CACHE_LINE > -size % CACHE_LINE)
        return -offset % CACHE_LINE;
    return padding;
}

static uint32_t offset_of_piece(const Draft *draft, int piece)
{
    return draft->lines[draft->first_line[piece]].offset;
}

static int64_t distance_of_jump(const Draft *draft, const Line *line)
{
    return (int64_t)offset_of_piece(draft, line->jump.piece) - (line->offset + line->size);
}

/* Jumps only ever widen, so this ends. Returns the size of it all. */
static uint32_t lay_out(Draft *draft)
{
    Line *lines = draft->lines;
    int count = draft->line_count;
    uint32_t offset = 0;

    for (bool widened = true; widened;) {
        offset = 0;
        for (int i = 0; i < count; i++) {
            lines[i].offset = offset;
            lines[i].size =
                lines[i].kind == LINE_ALIGN ? padding_before_loop(lines, i, offset) : size_of(&lines[i]);
            offset += lines[i].size;
        }
        widened = false;
        for (Line *line = lines; line < lines + count; line++) {
            if (line->kind != LINE_JUMP || line->size != SHORT_JUMP)
                continue;

            int64_t distance = distance_of_jump(draft, line);
            if (distance != (int8_t)distance)
                widened = line->jump.is_wide = true;
        }
    }
    return offset;
}

/* ---- Encoding ---- */

typedef struct {
    Copy *copy;
    const Draft *draft;
    uint32_t offset; /* of the next byte */
    bool out_of_reach;
} Encoder;

static void put(Encoder *encoder, const void *bytes, size_t size)
{
    memcpy(encoder->copy->code->data + encoder->offset, bytes, size);
    encoder->offset += (uint32_t)size;
}

/* The low SIZE bytes of VALUE. */
static void put_number(Encoder *encoder, int64_t value, size_t size)
{
    put(encoder, &value, size);
}

/* A distance to TARGET in the file, from the end of LINE. */
static void put_distance(Encoder *encoder, const Line *line, uint64_t target)
{
    int64_t distance = (int64_t)target - (line->offset + line->size);

    encoder->out_of_reach |= distance != (int32_t)distance;
    g_array_append_val(encoder->copy->to_file, encoder->offset);
    put_number(encoder, distance, sizeof(int32_t));
}

static void put_on_counter(Encoder *encoder, const uint8_t *opcode, int counter)
{
    put(encoder, opcode, GS_OPCODE_SIZE);
    g_array_append_val(encoder->copy->to_counters, encoder->offset);
    put_number(encoder, counter * (int64_t)sizeof(uint64_t), sizeof(uint32_t));
}

static void put_on_spill(Encoder *encoder, const uint8_t *opcode)
{
    put(encoder, opcode, GS_OPCODE_SIZE);
    put_number(encoder, PLAN_SPILL, sizeof(uint32_t));
}

/* Says where the original stands at the next byte, unless the last place already does. */
static void note_place(Encoder *encoder, uint64_t address, bool in_step, PlaceState state)
{
    GArray *places = encoder->copy->places;
    PlanPlace *place = places->len ? &g_array_index(places, PlanPlace, places->len - 1) : NULL;

    if (place && place->in_step == in_step && place->state == state &&
        place->address + (in_step ? encoder->offset - place->offset : 0) == address)
        return;

    /* The array clears it, padding included. */
    g_array_set_size(places, places->len + 1);
    place = &g_array_index(places, PlanPlace, places->len - 1);
    place->offset = encoder->offset;
    place->address = (uint32_t)address;
    place->in_step = in_step;
    place->state = state;
}

static void put_moved(Encoder *encoder, const Line *line)
{
    const Movable *original = line->original;
    size_t done = 0;

    if (original->distance_at) {
        put(encoder, original->bytes, original->distance_at);
        put_distance(encoder, line, original->target);
        done = original->distance_at + sizeof(int32_t);
    }
    put(encoder, original->bytes + done, original->size - done);
}

static void put_skip(Encoder *encoder, const Movable *branch)
{
    put(encoder, branch->bytes, branch->distance_at);
    put_number(encoder, PLAN_JUMP_SIZE, branch->size - branch->distance_at);
}

static void put_jump(Encoder *encoder, const Line *line)
{
    int condition = line->jump.condition;

    if (line->size == SHORT_JUMP) {
        put_number(encoder, condition == ALWAYS ? JMP_REL8 : JCC_REL8 | condition, 1);
        put_number(encoder, distance_of_jump(encoder->draft, line), 1);
        return;
    }
    if (condition != ALWAYS)
        put_number(encoder, TWO_BYTE_OPCODE, 1);
    put_number(encoder, condition == ALWAYS ? JMP_REL32 : JCC_REL32 | condition, 1);
    if (line->jump.piece == NO_PIECE)
        put_distance(encoder, line, line->jump.target);
    else
        put_number(encoder, distance_of_jump(encoder->draft, line), sizeof(int32_t));
}

/* The stack is no place for %rax: the red zone is the program's, and unwinders trust the original's rules. */
static void put_unseen_count(Encoder *encoder, const Line *line)
{
    put_on_spill(encoder, STORE_RAX);
    note_place(encoder, line->address, false, PLACE_ADDING);
    put_on_counter(encoder, LOAD_RAX, line->counter);
    put(encoder, LEA_RAX_PLUS_1, sizeof LEA_RAX_PLUS_1);
    put_on_counter(encoder, STORE_RAX, line->counter);
    note_place(encoder, line->address, false, PLACE_SPILLED);
    put_on_spill(encoder, LOAD_RAX);
}

static void put_no_ops(Encoder *encoder, uint32_t size)
{
    enum { LONGEST = 10 };
    static const uint8_t no_ops[LONGEST][LONGEST] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
        {0x66, 0x0f, 0x1f, 0x84},
        {0x66, 0x2e, 0x0f, 0x1f, 0x84},
    };

    for (uint32_t part; (part = MIN(size, LONGEST)) > 0; size -= part)
        put(encoder, no_ops[part - 1], part);
}

static bool is_in_step(const Line *line)
{
    if (line->kind == LINE_JUMP)
        return line->original && line->original->size == line->size;
    return line->kind == LINE_MOVED || line->kind == LINE_SKIP;
}

static void put_line(Encoder *encoder, const Line *line)
{
    if (line->size > 0)
        note_place(encoder, line->address, is_in_step(line), PLACE_SAME);
    switch (line->kind) {
    case LINE_MOVED:
        put_moved(encoder, line);
        break;
    case LINE_SKIP:
        put_skip(encoder, line->original);
        break;
    case LINE_JUMP:
        put_jump(encoder, line);
        break;
    case LINE_COUNT:
        put_on_counter(encoder, INC_GS, line->counter);
        break;
    case LINE_COUNT_UNSEEN:
        put_unseen_count(encoder, line);
        break;
    case LINE_TEST:
        put(encoder, line->test.bytes, line->size);
        break;
    case LINE_ALIGN:
        put_no_ops(encoder, line->size);
        encoder->copy->alignment = CACHE_LINE;
        break;
    }
}

static GArray *offsets_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

Copy *copy_new(const Route *route)
{
    g_autoptr(Draft) draft = draft_new(route);

    if (!draft)
        return NULL;

    g_autoptr(Copy) copy = g_new(Copy, 1);
    Encoder encoder = {copy, draft};

    *copy = (Copy){.code = g_byte_array_set_size(g_byte_array_new(), lay_out(draft)),
                   .alignment = FETCH_BLOCK,
                   .to_file = offsets_new(),
                   .to_counters = offsets_new(),
                   .places = g_array_new(FALSE, TRUE, sizeof(PlanPlace)),
                   .entries = offsets_new()};
    for (int i = 0; i < draft->line_count; i++)
        put_line(&encoder, &draft->lines[i]);
    for (unsigned i = 0; i < route->entries->len; i++) {
        uint32_t offset = offset_of_piece(draft, g_array_index(route->entries, int, i));

        g_array_append_val(copy->entries, offset);
    }
    return encoder.out_of_reach ? NULL : g_steal_pointer(&copy);
}

void copy_free(Copy *copy)
{
    if (!copy)
        return;
    g_byte_array_unref(copy->code);
    g_array_unref(copy->to_file);
    g_array_unref(copy->to_counters);
    g_array_unref(copy->places);
    g_array_unref(copy->entries);
    g_free(copy);
}

/* ---- Linking ---- */

static bool add_to_fields(GByteArray *code, const GArray *offsets, int64_t addend)
{
    for (unsigned i = 0; i < offsets->len; i++) {
        uint8_t *field = code->data + g_array_index(offsets, uint32_t, i);
        int32_t value;

        memcpy(&value, field, sizeof value);
        if (__builtin_add_overflow(value, addend, &value))
            return false;
        memcpy(field, &value, sizeof value);
    }
    return true;
}

bool copy_link(Copy *copy, int64_t address, uint32_t counter_offset)
{
    return add_to_fields(copy->code, copy->to_file, -address) &&
           add_to_fields(copy->code, copy->to_counters, counter_offset);
}

void copy_pad(GByteArray *code, unsigned alignment)
{
    static const uint8_t trap = INT3;

    while (code->len % alignment != 0)
        g_byte_array_append(code, &trap, 1);
}

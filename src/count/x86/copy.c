/* Drafts a copy from its route, lays that out with the shortest jumps that reach, and encodes it. */
#include "count/copy.h"
#include "base/array.h"
#include "count/route.h"
#include "count/x86/movable.h"

/* ---- The draft: the instructions in their order, before their sizes and distances are known ----
 *
 * Decodes a route's pieces, finds where the flags are dead, and puts in the counters and the jumps. */

typedef enum {
    LINE_MOVED,        /* the original's instruction */
    LINE_SKIP,         /* the original's odd branch, which leads over the next line: a wide jump */
    LINE_JUMP,         /* with or without a condition */
    LINE_COUNT,        /* changes the flags */
    LINE_COUNT_UNSEEN, /* changes nothing but its counter */
    LINE_TEST,         /* of one bit in the target of the original's indirect jump */
    LINE_ALIGN,        /* no-ops before a loop */
} LineKind;

enum { ALWAYS = -1 };

typedef struct {
    LineKind kind;
    uint32_t offset, size;   /* left to the layout */
    uint64_t address;        /* where the original would stand */
    const Movable *original; /* that the line stands for, or NULL */
    union {
        struct {
            int piece;     /* that it leads to; if that is NO_PIECE, it leads to TARGET in the file */
            int condition; /* or ALWAYS */
            uint64_t target;
            bool is_wide;
        } jump;
        struct {
            uint8_t size, bytes[LONGEST_TEST];
        } test;
        int counter;
        int loop_end; /* of LINE_ALIGN: the last line that jumps back to the next one, or itself */
    };
} Line;

typedef struct {
    const Piece *pieces;
    int piece_count;
    int *first;  /* the index of each piece's first instruction, and of the end */
    Flags *live; /* at the start of each piece */
    Line *lines;
    int line_count;
    int *first_line;       /* of each piece, after its alignment */
    Movable *instructions; /* which the lines point to */
} Draft;

/* Of a piece, beyond one for each instruction: its alignment, its counter, a test and two links. */
enum { MOST_EXTRA_LINES = 5 };

/* NULL for an empty piece. */
static const Movable *last_of(const Draft *draft, int piece)
{
    int end = draft->first[piece + 1];

    return end > draft->first[piece] ? &draft->instructions[end - 1] : NULL;
}

static bool decode_pieces(Draft *draft)
{
    size_t most = 1; /* an instruction for each byte */
    int count = 0;

    for (int i = 0; i < draft->piece_count; i++)
        most += draft->pieces[i].end - draft->pieces[i].address;
    draft->instructions = g_new(Movable, most);
    for (int i = 0; i < draft->piece_count; i++) {
        const Piece *piece = &draft->pieces[i];

        for (uint64_t at = piece->address; at < piece->end; count++) {
            Movable *movable = draft->instructions + count;

            if ((at > piece->address && movable[-1].kind != MOVE_PLAIN) ||
                !movable_decode(movable, at, piece->bytes + (at - piece->address), piece->end - at))
                return false;
            at += movable->size;
        }
        draft->first[i + 1] = count;
    }
    return true;
}

/* ---- The flags ---- */

/* Code outside the copy may read any of them. */
static Flags live_into(const Draft *draft, int piece)
{
    return piece == NO_PIECE ? ALL_FLAGS : draft->live[piece];
}

static Flags live_after(const Draft *draft, int index)
{
    const Piece *piece = &draft->pieces[index];
    const Movable *last = last_of(draft, index);

    switch (last ? last->kind : piece->tested_bit ? MOVE_BRANCH : MOVE_PLAIN) {
    case MOVE_PLAIN:
        return live_into(draft, piece->next);
    case MOVE_JUMP:
        return live_into(draft, piece->taken);
    case MOVE_BRANCH:
    case MOVE_ODD_BRANCH:
        return live_into(draft, piece->next) | live_into(draft, piece->taken);
    default:
        return ALL_FLAGS;
    }
}

static Flags live_before(const Movable *instruction, Flags after)
{
    return (after & ~instruction->kills) | instruction->reads;
}

static void find_live_flags(Draft *draft)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int piece = draft->piece_count - 1; piece >= 0; piece--) {
            Flags live = live_after(draft, piece);

            for (int i = draft->first[piece + 1] - 1; i >= draft->first[piece]; i--)
                live = live_before(&draft->instructions[i], live);
            changed |= live != draft->live[piece];
            draft->live[piece] = live;
        }
    }
}

/* The first instruction of PIECE before which `inc` would change no live flag; the piece's end will do if it
 * runs on. Else -1. */
static int find_dead_flags(const Draft *draft, int piece)
{
    const Movable *last = last_of(draft, piece);
    int end = draft->first[piece + 1];
    Flags live = live_after(draft, piece);
    int found = !(live & INC_FLAGS) && (!last || last->kind == MOVE_PLAIN) ? end : -1;

    for (int i = end - 1; i >= draft->first[piece]; i--) {
        live = live_before(&draft->instructions[i], live);
        if (!(live & INC_FLAGS))
            found = i;
    }
    return found;
}

/* ---- The lines ---- */

static void add(Draft *draft, Line line)
{
    draft->lines[draft->line_count++] = line;
}

/* A jump that the original does not have, to PIECE or else to TARGET. It stands where it leads. */
static void add_link(Draft *draft, int piece, uint64_t target, bool is_wide)
{
    uint64_t address = piece == NO_PIECE ? target : draft->pieces[piece].address;

    add(draft, (Line){LINE_JUMP, .address = address, .jump = {piece, ALWAYS, target, is_wide}});
}

static void add_jump(Draft *draft, const Movable *original, int condition, int piece, uint64_t target)
{
    add(draft, (Line){LINE_JUMP, .address = original->address, .original = original,
                      .jump = {piece, condition, target}});
}

static void run_on(Draft *draft, int index)
{
    const Piece *piece = &draft->pieces[index];

    if (piece->next != index + 1)
        add_link(draft, piece->next, piece->end, false);
}

static void add_instruction(Draft *draft, int index, const Movable *instruction)
{
    const Piece *piece = &draft->pieces[index];

    switch ((MoveKind)instruction->kind) {
    case MOVE_PLAIN:
    case MOVE_LEAVE:
        add(draft, (Line){LINE_MOVED, .address = instruction->address, .original = instruction});
        break;
    case MOVE_CALL:
        add_link(draft, NO_PIECE, instruction->address, false);
        break;
    case MOVE_JUMP:
        if (piece->taken != index + 1)
            add_jump(draft, instruction, ALWAYS, piece->taken, instruction->target);
        break;
    case MOVE_BRANCH:
        if (piece->taken == index + 1) {
            add_jump(draft, instruction, instruction->condition ^ 1, piece->next, piece->end);
        } else {
            add_jump(draft, instruction, instruction->condition, piece->taken, instruction->target);
            run_on(draft, index);
        }
        break;
    case MOVE_ODD_BRANCH:
        add(draft, (Line){LINE_SKIP, .address = instruction->address, .original = instruction});
        add_link(draft, piece->next, piece->end, true);
        add_link(draft, piece->taken, instruction->target, false);
        break;
    }
}

static bool add_test(Draft *draft, int index)
{
    enum { IF_ZERO = 4, IF_NOT_ZERO = 5 };
    const Piece *piece = &draft->pieces[index];
    const bool is_inverted = piece->taken == index + 1;
    Line test = {LINE_TEST, .address = piece->address};

    test.test.size = (uint8_t)movable_encode_test(test.test.bytes, piece->bytes, piece->tested_bit);
    add(draft, test);
    add(draft,
        (Line){LINE_JUMP, .address = piece->address,
               .jump = {is_inverted ? piece->next : piece->taken, is_inverted ? IF_ZERO : IF_NOT_ZERO}});
    if (!is_inverted)
        run_on(draft, index);
    return test.test.size > 0 && !draft->live[index];
}

/* False if the piece is a test that cannot be made, or that would change a live flag. */
static bool add_piece(Draft *draft, int index)
{
    const Piece *piece = &draft->pieces[index];
    const Movable *last = last_of(draft, index);
    int end = draft->first[index + 1];
    int count_at = piece->counter == NO_COUNTER ? -1 : find_dead_flags(draft, index);

    if (piece->starts_loop)
        add(draft, (Line){LINE_ALIGN, .address = piece->address, .loop_end = draft->line_count});
    draft->first_line[index] = draft->line_count;
    if (piece->counter != NO_COUNTER && count_at < 0)
        add(draft, (Line){LINE_COUNT_UNSEEN, .address = piece->address, .counter = piece->counter});
    for (int i = draft->first[index]; i < end; i++) {
        const Movable *instruction = &draft->instructions[i];

        if (i == count_at)
            add(draft, (Line){LINE_COUNT, .address = instruction->address, .counter = piece->counter});
        add_instruction(draft, index, instruction);
    }
    if (count_at == end)
        add(draft, (Line){LINE_COUNT, .address = piece->end, .counter = piece->counter});
    if (piece->tested_bit)
        return add_test(draft, index);
    if (!last || last->kind == MOVE_PLAIN)
        run_on(draft, index);
    return true;
}

static void find_loop_ends(const Draft *draft)
{
    Line *lines = draft->lines;

    for (int i = 0; i < draft->line_count; i++) {
        int piece = lines[i].kind == LINE_JUMP ? lines[i].jump.piece : NO_PIECE;

        if (piece != NO_PIECE && draft->pieces[piece].starts_loop) {
            Line *align = &lines[draft->first_line[piece] - 1];

            align->loop_end = MAX(align->loop_end, i);
        }
    }
}

static void draft_free(Draft *draft)
{
    g_free(draft->first);
    g_free(draft->live);
    g_free(draft->lines);
    g_free(draft->first_line);
    g_free(draft->instructions);
    g_free(draft);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* NULL if one of the instructions cannot be moved. */
static Draft *draft_new(const Route *route)
{
    int count = (int)route->pieces->len;
    g_autoptr(Draft) draft = g_new(Draft, 1);

    *draft = (Draft){(const Piece *)route->pieces->data, count, g_new0(int, count + 1), g_new0(Flags, count),
                     .first_line = g_new(int, count)};
    if (!decode_pieces(draft))
        return NULL;
    find_live_flags(draft);
    draft->lines = g_new(Line, (size_t)draft->first[count] + (size_t)count * MOST_EXTRA_LINES);
    for (int i = 0; i < count; i++)
        if (!add_piece(draft, i))
            return NULL;
    find_loop_ends(draft);
    return g_steal_pointer(&draft);
}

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
    ARRAY_FOR_EACH(const int, piece, route->entries)
        g_array_append_val(copy->entries, (uint32_t){offset_of_piece(draft, *piece)});
    return encoder.out_of_reach ? NULL : g_steal_pointer(&copy);
}

void copy_free(Copy *copy)
{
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

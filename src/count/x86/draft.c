/* Decodes a route's pieces, finds where the flags are dead, and puts in the counters and the jumps. */
#include "count/x86/draft.h"

/* Of a piece, beyond one for each instruction: its alignment, its counter, a test and two links. */
enum { MOST_EXTRA_LINES = 5 };

typedef struct {
    Draft *draft;
    const Piece *pieces;
    int piece_count;
    int *first;  /* the index of each piece's first instruction, and of the end */
    Flags *live; /* at the start of each piece */
} Drafter;

static const Movable *instruction_at(const Drafter *drafter, int index)
{
    return &drafter->draft->instructions[index];
}

/* NULL for an empty piece. */
static const Movable *last_of(const Drafter *drafter, int piece)
{
    int end = drafter->first[piece + 1];

    return end > drafter->first[piece] ? instruction_at(drafter, end - 1) : NULL;
}

static bool decode_pieces(Drafter *drafter)
{
    size_t most = 1; /* an instruction for each byte */
    int count = 0;

    for (int i = 0; i < drafter->piece_count; i++)
        most += drafter->pieces[i].end - drafter->pieces[i].address;
    drafter->draft->instructions = g_new(Movable, most);
    for (int i = 0; i < drafter->piece_count; i++) {
        const Piece *piece = &drafter->pieces[i];

        for (uint64_t at = piece->address; at < piece->end; count++) {
            Movable *movable = drafter->draft->instructions + count;

            if ((at > piece->address && movable[-1].kind != MOVE_PLAIN) ||
                !movable_decode(movable, at, piece->bytes + (at - piece->address), piece->end - at))
                return false;
            at += movable->size;
        }
        drafter->first[i + 1] = count;
    }
    return true;
}

/* ---- The flags ---- */

/* Code outside the copy may read any of them. */
static Flags live_into(const Drafter *drafter, int piece)
{
    return piece == NO_PIECE ? ALL_FLAGS : drafter->live[piece];
}

static Flags live_after(const Drafter *drafter, int index)
{
    const Piece *piece = &drafter->pieces[index];
    const Movable *last = last_of(drafter, index);

    switch (last ? last->kind : piece->tested_bit ? MOVE_BRANCH : MOVE_PLAIN) {
    case MOVE_PLAIN:
        return live_into(drafter, piece->next);
    case MOVE_JUMP:
        return live_into(drafter, piece->taken);
    case MOVE_BRANCH:
    case MOVE_ODD_BRANCH:
        return live_into(drafter, piece->next) | live_into(drafter, piece->taken);
    default:
        return ALL_FLAGS;
    }
}

static Flags live_before(const Movable *instruction, Flags after)
{
    return (after & ~instruction->kills) | instruction->reads;
}

static void find_live_flags(Drafter *drafter)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int piece = drafter->piece_count - 1; piece >= 0; piece--) {
            Flags live = live_after(drafter, piece);

            for (int i = drafter->first[piece + 1] - 1; i >= drafter->first[piece]; i--)
                live = live_before(instruction_at(drafter, i), live);
            changed |= live != drafter->live[piece];
            drafter->live[piece] = live;
        }
    }
}

/* The first instruction of PIECE before which `inc` would change no live flag; the piece's end will do if it
 * runs on. Else -1. */
static int find_dead_flags(const Drafter *drafter, int piece)
{
    const Movable *last = last_of(drafter, piece);
    int end = drafter->first[piece + 1];
    Flags live = live_after(drafter, piece);
    int found = !(live & INC_FLAGS) && (!last || last->kind == MOVE_PLAIN) ? end : -1;

    for (int i = end - 1; i >= drafter->first[piece]; i--) {
        live = live_before(instruction_at(drafter, i), live);
        if (!(live & INC_FLAGS))
            found = i;
    }
    return found;
}

/* ---- The lines ---- */

static void add(Drafter *drafter, Line line)
{
    drafter->draft->lines[drafter->draft->line_count++] = line;
}

/* A jump that the original does not have, to PIECE or else to TARGET. It stands where it leads. */
static void add_link(Drafter *drafter, int piece, uint64_t target, bool is_wide)
{
    uint64_t address = piece == NO_PIECE ? target : drafter->pieces[piece].address;

    add(drafter, (Line){LINE_JUMP, .address = address, .jump = {piece, ALWAYS, target, is_wide}});
}

static void add_jump(Drafter *drafter, const Movable *original, int condition, int piece, uint64_t target)
{
    add(drafter, (Line){LINE_JUMP, .address = original->address, .original = original,
                        .jump = {piece, condition, target}});
}

static void run_on(Drafter *drafter, int index)
{
    const Piece *piece = &drafter->pieces[index];

    if (piece->next != index + 1)
        add_link(drafter, piece->next, piece->end, false);
}

static void add_instruction(Drafter *drafter, int index, const Movable *instruction)
{
    const Piece *piece = &drafter->pieces[index];

    switch ((MoveKind)instruction->kind) {
    case MOVE_PLAIN:
    case MOVE_LEAVE:
        add(drafter, (Line){LINE_MOVED, .address = instruction->address, .original = instruction});
        break;
    case MOVE_CALL:
        add_link(drafter, NO_PIECE, instruction->address, false);
        break;
    case MOVE_JUMP:
        if (piece->taken != index + 1)
            add_jump(drafter, instruction, ALWAYS, piece->taken, instruction->target);
        break;
    case MOVE_BRANCH:
        if (piece->taken == index + 1) {
            add_jump(drafter, instruction, instruction->condition ^ 1, piece->next, piece->end);
        } else {
            add_jump(drafter, instruction, instruction->condition, piece->taken, instruction->target);
            run_on(drafter, index);
        }
        break;
    case MOVE_ODD_BRANCH:
        add(drafter, (Line){LINE_SKIP, .address = instruction->address, .original = instruction});
        add_link(drafter, piece->next, piece->end, true);
        add_link(drafter, piece->taken, instruction->target, false);
        break;
    }
}

static bool add_test(Drafter *drafter, int index)
{
    enum { IF_ZERO = 4, IF_NOT_ZERO = 5 };
    const Piece *piece = &drafter->pieces[index];
    const bool is_inverted = piece->taken == index + 1;
    Line test = {LINE_TEST, .address = piece->address};

    test.test.size = (uint8_t)movable_encode_test(test.test.bytes, piece->bytes, piece->tested_bit);
    add(drafter, test);
    add(drafter,
        (Line){LINE_JUMP, .address = piece->address,
               .jump = {is_inverted ? piece->next : piece->taken, is_inverted ? IF_ZERO : IF_NOT_ZERO}});
    if (!is_inverted)
        run_on(drafter, index);
    return test.test.size > 0 && !drafter->live[index];
}

/* False if the piece is a test that cannot be made, or that would change a live flag. */
static bool add_piece(Drafter *drafter, int index)
{
    const Piece *piece = &drafter->pieces[index];
    const Movable *last = last_of(drafter, index);
    int end = drafter->first[index + 1];
    int count_at = piece->counter == NO_COUNTER ? -1 : find_dead_flags(drafter, index);

    if (piece->starts_loop)
        add(drafter, (Line){LINE_ALIGN, .address = piece->address, .loop_end = drafter->draft->line_count});
    drafter->draft->first_line[index] = drafter->draft->line_count;
    if (piece->counter != NO_COUNTER && count_at < 0)
        add(drafter, (Line){LINE_COUNT_UNSEEN, .address = piece->address, .counter = piece->counter});
    for (int i = drafter->first[index]; i < end; i++) {
        const Movable *instruction = instruction_at(drafter, i);

        if (i == count_at)
            add(drafter, (Line){LINE_COUNT, .address = instruction->address, .counter = piece->counter});
        add_instruction(drafter, index, instruction);
    }
    if (count_at == end)
        add(drafter, (Line){LINE_COUNT, .address = piece->end, .counter = piece->counter});
    if (piece->tested_bit)
        return add_test(drafter, index);
    if (!last || last->kind == MOVE_PLAIN)
        run_on(drafter, index);
    return true;
}

static void find_loop_ends(const Drafter *drafter)
{
    Line *lines = drafter->draft->lines;

    for (int i = 0; i < drafter->draft->line_count; i++) {
        int piece = lines[i].kind == LINE_JUMP ? lines[i].jump.piece : NO_PIECE;

        if (piece != NO_PIECE && drafter->pieces[piece].starts_loop) {
            Line *align = &lines[drafter->draft->first_line[piece] - 1];

            align->loop_end = MAX(align->loop_end, i);
        }
    }
}

Draft *draft_new(const Route *route)
{
    int count = (int)route->pieces->len;
    g_autoptr(Draft) draft = g_new(Draft, 1);
    g_autofree int *first = g_new0(int, count + 1);
    g_autofree Flags *live = g_new0(Flags, count);
    Drafter drafter = {draft, (const Piece *)route->pieces->data, count, first, live};

    *draft = (Draft){.first_line = g_new(int, count)};
    if (!decode_pieces(&drafter))
        return NULL;
    find_live_flags(&drafter);
    draft->lines = g_new(Line, (size_t)first[count] + (size_t)count * MOST_EXTRA_LINES);
    for (int i = 0; i < count; i++)
        if (!add_piece(&drafter, i))
            return NULL;
    find_loop_ends(&drafter);
    return g_steal_pointer(&draft);
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    g_free(draft->lines);
    g_free(draft->first_line);
    g_free(draft->instructions);
    g_free(draft);
}

#include "count/segments.h"

#include "base/sorted.h"
#include "binary/instruction.h"
#include "count/native/movable.h"

/* Asks a sorted array of addresses about rising ones. */
typedef struct {
    const GArray *addresses;
    unsigned passed;
} Marks;

static bool is_marked(Marks *marks, uint64_t address)
{
    const uint64_t *addresses = (const uint64_t *)marks->addresses->data;

    while (marks->passed < marks->addresses->len && addresses[marks->passed] < address)
        marks->passed++;
    return marks->passed < marks->addresses->len && addresses[marks->passed] == address;
}

/* Notes which ways lead on from the instruction at LAST, with which SEGMENT ends. */
static void end_segment(Segment *segment, uint64_t last)
{
    Code code = {last, segment->end - last, segment->bytes + (last - segment->address)};
    Instruction instruction;

    instruction_next(&code, &instruction);

    InstructionKind kind = instruction.kind;
    bool jumps = kind == INSTRUCTION_BRANCH || (kind == INSTRUCTION_JUMP && instruction.target);
    bool ends = kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CALL || kind == INSTRUCTION_RETURN ||
                kind == INSTRUCTION_TRAP;

    segment->next = ends ? NOWHERE : ELSEWHERE;
    segment->taken = jumps ? ELSEWHERE : NOWHERE;
    segment->target = instruction.target;
    if (kind == INSTRUCTION_BRANCH)
        segment->taken_odds =
            movable_guess_odds(segment->bytes + (last - segment->address), segment_is_lone_branch(segment));
}

/* The bit that divides the addresses of CASES most evenly. */
static unsigned choose_bit(const uint64_t *cases, int count)
{
    unsigned best = 0;
    int best_balance = 0;

    for (unsigned bit = 1; bit < 1 << STEERING_BITS; bit <<= 1) {
        int set = 0;

        for (int i = 0; i < count; i++)
            set += (cases[i] & bit) != 0;
        if (MIN(set, count - set) > best_balance) {
            best_balance = MIN(set, count - set);
            best = bit;
        }
    }
    return best;
}

/* Adds the tests that tell CASES apart, the first as TEST, and returns its index. A way to a case is left as
 * ELSEWHERE, with the case's address in TARGET or NEXT_CASE. */
static int add_tests(GArray *cut, Segment test, uint64_t *cases, int count)
{
    if (count < 2)
        return ELSEWHERE;

    const int index = (int)cut->len;
    const Segment later = {test.address, test.end, test.bytes, .block = test.block, .loop = test.loop};
    int clear = 0;

    test.tested_bit = choose_bit(cases, count);
    for (int i = 0; i < count; i++) {
        const uint64_t address = cases[i];

        if (!(address & test.tested_bit)) {
            cases[i] = cases[clear];
            cases[clear++] = address;
        }
    }
    g_array_set_size(cut, cut->len + 1);
    test.next = add_tests(cut, later, cases, clear);
    test.taken = add_tests(cut, later, cases + clear, count - clear);
    test.next_case = cases[0];
    test.target = cases[count - 1];
    test.taken_odds = (double)(count - clear) / count;
    g_array_index(cut, Segment, index) = test;
    return index;
}

/* Replaces the last segment, which is the jump of BLOCK alone. */
static void steer(const FlowGraph *graph, const Block *block, GArray *cut)
{
    g_autofree uint64_t *cases = g_new(uint64_t, block->successor_count);
    Segment jump = g_array_index(cut, Segment, cut->len - 1);

    for (int i = 0; i < block->successor_count; i++)
        cases[i] = graph->blocks[block->successors[i]].address;
    jump.end = jump.address;
    add_tests(g_array_set_size(cut, cut->len - 1), jump, cases, block->successor_count);
}

static bool is_last_of(const Block *block, uint64_t address)
{
    return work_next(block, &address, NULL) && address == block->end;
}

static void cut_block(const Segments *segments, int index, Marks *ways_in, Marks *patches, GArray *cut)
{
    const Block *block = &segments->graph->blocks[index];
    int loop = segments->forest->block_loops[index];
    bool is_header = loop != NO_LOOP && segments->forest->loops[loop].header == index;
    bool steers = segments->patching->steers && patching_can_steer(segments->graph, block);

    for (uint64_t address = block->address; address < block->end; is_header = false) {
        Segment segment = {address, .bytes = block->bytes + (address - block->address), .block = index,
                           .loop = loop, .is_header = is_header};
        uint64_t last;
        Work work;

        do {
            last = address;
            work_next(block, &address, &work);
            work_add(&segment.work, &work);
        } while (address < block->end && !work.calls && !is_marked(ways_in, address) &&
                 !is_marked(patches, address) && !(steers && is_last_of(block, address)));
        segment.end = address;
        end_segment(&segment, last);
        g_array_append_val(cut, segment);
    }
    if (steers)
        steer(segments->graph, block, cut);
}

static int segment_at(const Segments *segments, uint64_t address)
{
    int index = segments_from(segments, address);

    return index >= 0 && segments->at[index].address == address ? index : ELSEWHERE;
}

Segments *segments_new(const FlowGraph *graph, const Patching *patching)
{
    Segments *segments = g_new(Segments, 1);
    GArray *cut = g_array_new(FALSE, FALSE, sizeof(Segment));
    Marks ways_in = {patching->ways_in}, patches = {patching->patches};

    *segments = (Segments){graph, patching, loop_forest_new(graph)};
    for (int i = 0; i < graph->block_count; i++)
        cut_block(segments, i, &ways_in, &patches, cut);
    segments->count = (int)cut->len;
    segments->at = (Segment *)g_array_free(cut, FALSE);

    for (Segment *segment = segments->at; segment < segments->at + segments->count; segment++) {
        if (segment->next == ELSEWHERE)
            segment->next = segment_at(segments, segment->tested_bit ? segment->next_case : segment->end);
        if (segment->taken == ELSEWHERE)
            segment->taken = segment_at(segments, segment->target);
    }
    for (unsigned i = 0; i < patching->patches->len; i++)
        segments->at[segments_from(segments, g_array_index(patching->patches, uint64_t, i))].is_patched =
            true;
    return segments;
}

void segments_free(Segments *segments)
{
    loop_forest_free(segments->forest);
    g_free(segments->at);
    g_free(segments);
}

int segments_from(const Segments *segments, uint64_t address)
{
    int index = SORTED_FROM(segments->at, segments->count, address, address);

    return index < segments->count ? index : ELSEWHERE;
}

int segments_loops_entered(const LoopForest *forest, int from, int to)
{
    int count = 0;

    for (int loop = forest->block_loops[to];
         loop != NO_LOOP && (from == NO_BLOCK || !loop_forest_holds(forest, loop, from));
         loop = forest->loops[loop].parent)
        count++;
    return count;
}

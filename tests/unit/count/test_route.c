/* Walks through random functions, in the original and the copy as a program would, and compares what the
 * ledger makes of the counters with what was counted on the way. */
#include "binary/loops/forest.h"
#include "binary/work.h"
#include "count/ledger.h"
#include "count/route.h"
#include "unit.h"

enum { BASE = 0x1000, MOST_BLOCKS = 24, MOST_OPS = 8 * MOST_BLOCKS, FIRST_COUNTER = 3, OUT = -1 };

typedef enum { MOVE, LOAD, ADDSD, ADDPS, CALL, BRANCH, JUMP, SWITCH, RETURN } Kind;

/* Each instruction has six bytes, by prefixes that mean nothing. */
enum { SIZE = 6 };
static const uint8_t ENCODINGS[][SIZE] = {
    [MOVE] = {0x2e, 0x2e, 0x2e, 0x2e, 0x89, 0xd8},
    [LOAD] = {0x8b, 0x87},
    [ADDSD] = {0x2e, 0x2e, 0xf2, 0x0f, 0x58, 0xc1},
    [ADDPS] = {0x2e, 0x2e, 0x2e, 0x0f, 0x58, 0xc1},
    [CALL] = {0xff, 0x97},
    [BRANCH] = {0x0f, 0x85},
    [JUMP] = {0x2e, 0xe9},
    [SWITCH] = {0xff, 0xa7},
    [RETURN] = {0x2e, 0x2e, 0x2e, 0x2e, 0x2e, 0xc3},
};

typedef struct {
    Kind kind;
    int block;
    int targets[2]; /* blocks, or OUT */
    bool is_way_in, is_patched, is_seen;
} Op;

typedef struct {
    GRand *random;
    Op ops[MOST_OPS];
    int op_count;
    int starts[MOST_BLOCKS + 1]; /* by block: its first op */
    uint8_t bytes[MOST_OPS][SIZE];
    Block blocks[MOST_BLOCKS];
    int successors[MOST_BLOCKS][2];
    BinaryFunction function;
    FlowGraph graph;
    Patching patching;
    LoopForest *forest;
    Route *route;
    uint64_t *counters;

    /* What a walk has seen. */
    Counted truth[MOST_BLOCKS + 1]; /* by loop + 1 */
    int block;
    int64_t increments;
    int64_t steps_left;
    int branch_percent;
} Trial;

static uint64_t address_of(int op)
{
    return BASE + (uint64_t)op * SIZE;
}

static int op_at(uint64_t address)
{
    return address < BASE ? OUT : (int)(address - BASE) / SIZE;
}

static bool chance(Trial *trial, int percent)
{
    return g_rand_int_range(trial->random, 0, 100) < percent;
}

/* ---- Making a function ---- */

static Trial *trial_new(uint32_t seed)
{
    Trial *trial = g_new0(Trial, 1);

    trial->random = g_rand_new_with_seed(seed);
    trial->branch_percent = 50;
    return trial;
}

static void trial_free(Trial *trial)
{
    g_rand_free(trial->random);
    g_array_unref(trial->patching.ways_in);
    g_array_unref(trial->patching.patches);
    loop_forest_free(trial->forest);
    route_free(trial->route);
    g_free(trial->counters);
    g_free(trial);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

static void add_op(Trial *trial, Kind kind, int target, int other_target)
{
    trial->ops[trial->op_count++] = (Op){kind, trial->graph.block_count, {target, other_target}};
}

static void end_block(Trial *trial)
{
    trial->starts[++trial->graph.block_count] = trial->op_count;
}

static void add_random_blocks(Trial *trial, int count)
{
    static const Kind ENDINGS[] = {MOVE, BRANCH, BRANCH, BRANCH, BRANCH, BRANCH, JUMP, SWITCH, RETURN};

    for (int i = 0; i < count; i++) {
        Kind ending =
            i == count - 1 ? RETURN : ENDINGS[g_rand_int_range(trial->random, 0, G_N_ELEMENTS(ENDINGS))];
        int target = chance(trial, 50) ? g_rand_int_range(trial->random, MAX(i - 2, 0), i + 1)
                                       : g_rand_int_range(trial->random, ending == SWITCH ? 0 : OUT, count);

        for (int j = g_rand_int_range(trial->random, 0, 4); j > 0; j--)
            add_op(trial, chance(trial, 12) ? CALL : g_rand_int_range(trial->random, MOVE, CALL), OUT, OUT);
        add_op(trial, ending, target, g_rand_int_range(trial->random, 0, count));
        end_block(trial);
    }
}

static void add_successor(Trial *trial, int from, int to)
{
    int *count = &trial->blocks[from].successor_count;

    if (to != OUT && (*count == 0 || trial->successors[from][0] != to))
        trial->successors[from][(*count)++] = to;
}

static void assemble_block(Trial *trial, int index)
{
    int first = trial->starts[index], end = trial->starts[index + 1];
    const Op *last = &trial->ops[end - 1];

    trial->blocks[index] =
        (Block){address_of(first), address_of(end), trial->bytes[first],
                last->kind == SWITCH ? BLOCK_SWITCHES : BLOCK_FALLS, .successors = trial->successors[index]};
    for (int i = first; i < end; i++)
        memcpy(trial->bytes[i], ENCODINGS[trial->ops[i].kind], SIZE);
    if (last->kind <= BRANCH)
        add_successor(trial, index, index + 1);
    if (last->kind == BRANCH || last->kind == JUMP) {
        int32_t distance = ((last->targets[0] == OUT ? -10 : trial->starts[last->targets[0]]) - end) * SIZE;

        memcpy(trial->bytes[end - 1] + 2, &distance, sizeof distance);
        add_successor(trial, index, last->targets[0]);
    }
    for (int i = 0; last->kind == SWITCH && i < 2; i++) {
        add_successor(trial, index, last->targets[i]);
        trial->ops[trial->starts[last->targets[i]]].is_way_in = true;
    }
}

/* Lets the original run on from INDEX, at most until there is arithmetic. */
static void patch_from(Trial *trial, int index, int eagerness)
{
    Op *op = &trial->ops[index];

    if (op->is_seen || op->kind == CALL)
        return;
    op->is_seen = true;
    op->is_patched = op->kind == ADDSD || op->kind == ADDPS || chance(trial, eagerness);
    if (!op->is_patched && op->kind <= BRANCH)
        patch_from(trial, index + 1, eagerness);
    if (!op->is_patched && (op->kind == BRANCH || op->kind == JUMP) && op->targets[0] != OUT)
        patch_from(trial, trial->starts[op->targets[0]], eagerness);
}

/* EAGERNESS is the percentage of instructions that have room for a patch. */
static void plan_trial(Trial *trial, int eagerness)
{
    trial->function.address = BASE;
    trial->graph.function = &trial->function;
    trial->graph.blocks = trial->blocks;
    for (int i = 0; i < trial->graph.block_count; i++)
        assemble_block(trial, i);
    for (int i = 0; i < trial->op_count; i++) {
        trial->ops[i].is_way_in |= i == 0 || trial->ops[i - 1].kind == CALL;
        if (trial->ops[i].is_way_in)
            patch_from(trial, i, eagerness);
    }

    trial->patching.ways_in = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    trial->patching.patches = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (int i = 0; i < trial->op_count; i++) {
        g_array_append_vals(trial->patching.ways_in, &(uint64_t){address_of(i)}, trial->ops[i].is_way_in);
        g_array_append_vals(trial->patching.patches, &(uint64_t){address_of(i)}, trial->ops[i].is_patched);
    }
    trial->forest = loop_forest_new(&trial->graph);
    trial->route = route_new(&trial->graph, &trial->patching);
    trial->counters = g_new0(uint64_t, FIRST_COUNTER + trial->route->counter_count);
}

/* ---- Walking ---- */

static void note_op(Trial *trial, int index)
{
    const LoopForest *forest = trial->forest;
    int block = trial->ops[index].block, loop = forest->block_loops[block];
    Counted *truth = &trial->truth[loop + 1];
    Work work;

    work_next(&trial->blocks[block], &(uint64_t){address_of(index)}, &work);
    truth->bytes += work.loaded_bytes + work.stored_bytes;
    truth->dp_flops += trial->ops[index].kind == ADDSD;
    truth->sp_flops += trial->ops[index].kind == ADDPS ? 4 : 0;
    truth->iterations += loop != NO_LOOP && index == trial->starts[forest->loops[loop].header];
    for (int i = 0; i < forest->loop_count; i++)
        trial->truth[i + 1].entries += loop_forest_holds(forest, i, block) &&
                                       (trial->block == OUT || !loop_forest_holds(forest, i, trial->block));
    trial->block = block;
    trial->steps_left--;
}

/* Runs an op, and returns the next or OUT. */
static int run_op(Trial *trial, int index, bool *taken)
{
    const Op *op = &trial->ops[index];

    note_op(trial, index);
    *taken = op->kind == JUMP || (op->kind == BRANCH && chance(trial, trial->branch_percent));
    if (*taken)
        return op->targets[0] == OUT ? OUT : trial->starts[op->targets[0]];
    if (op->kind == SWITCH)
        return trial->starts[op->targets[chance(trial, 50)]];
    return op->kind == RETURN || (op->kind == CALL && chance(trial, 10)) ? OUT : index + 1; /* it may throw */
}

/* Returns the op at which the original goes on. */
static int run_copy(Trial *trial, int op)
{
    unsigned patch = 0;

    while (g_array_index(trial->patching.patches, uint64_t, patch) != address_of(op))
        patch++;
    for (int at = g_array_index(trial->route->entries, int, patch);
         at != NO_PIECE && trial->steps_left > 0;) {
        const Piece *piece = &g_array_index(trial->route->pieces, Piece, at);
        bool taken = false;

        assert_int_equal(op_at(piece->address), op);
        if (piece->counter != NO_COUNTER) {
            trial->counters[FIRST_COUNTER + piece->counter]++;
            trial->increments++;
        }
        for (uint64_t address = piece->address; address < piece->end; address += SIZE) {
            assert_true(address + SIZE == piece->end || trial->ops[op].kind < CALL);
            op = run_op(trial, op, &taken);
        }
        at = taken ? piece->taken : piece->next;
    }
    return op;
}

/* Calls the function. Returns false if it was stopped on its way, after some STEPS. */
static bool walk(Trial *trial, int64_t steps)
{
    bool taken;

    trial->block = OUT;
    trial->steps_left = steps;
    for (int op = 0; op != OUT && trial->steps_left > 0;)
        op = trial->ops[op].is_patched ? run_copy(trial, op) : run_op(trial, op, &taken);
    return trial->steps_left > 0;
}

/* ---- Reading the ledger ---- */

/* Of the trial's function, between two that are refused. */
static Ledger *ledger_of(const Trial *trial)
{
    LedgerWriter *writer = ledger_writer_new();
    size_t size;
    const uint8_t *formula = g_bytes_get_data(trial->route->formula, &size);

    ledger_add(writer, (LedgerEntry){BASE - 16, REFUSAL_NO_ROOM, WATCH_MISSING}, NULL);
    ledger_add(writer, (LedgerEntry){BASE, REFUSAL_NONE, FIRST_COUNTER, 0, (uint32_t)size}, formula);
    ledger_add(writer, (LedgerEntry){2 * BASE, REFUSAL_UNMOVABLE, WATCH_NEEDLESS}, NULL);
    return g_memdup2(&(Ledger){ledger_finish(writer), FIRST_COUNTER + (uint32_t)trial->route->counter_count},
                     sizeof(Ledger));
}

static Counted counted_in(const Trial *trial, int loop)
{
    g_autoptr(Ledger) ledger = ledger_of(trial);
    g_autoptr(GArray) all = ledger_count(ledger, trial->counters);
    uint64_t header = loop == NO_LOOP ? 0 : trial->blocks[trial->forest->loops[loop].header].address;

    for (unsigned i = 0; i < all->len; i++)
        if (g_array_index(all, Counted, i).loop == header)
            return g_array_index(all, Counted, i);
    return (Counted){.bytes = COUNT_UNKNOWN, .iterations = COUNT_UNKNOWN, .entries = COUNT_UNKNOWN};
}

/* Returns whether it is known. */
static bool check_figure(int64_t counted, int64_t truth)
{
    if (counted != COUNT_UNKNOWN)
        assert_int_equal(counted, truth);
    return counted != COUNT_UNKNOWN;
}

/* ---- Tests ---- */

TEST(counts_are_exact_or_unknown)
{
    int figures = 0, known = 0;

    for (uint32_t seed = 0; seed < 3000; seed++) {
        g_autoptr(Trial) trial = trial_new(seed);
        bool ended = true;

        add_random_blocks(trial, 1 + (int)seed % MOST_BLOCKS);
        plan_trial(trial, (int)seed % 5 * 25);
        for (int i = 0; i < 20 && ended; i++)
            ended = walk(trial, 1000);
        for (int loop = NO_LOOP; ended && loop < trial->forest->loop_count; loop++) {
            Counted counted = counted_in(trial, loop), truth = trial->truth[loop + 1];

            assert_int_equal(counted.dp_flops, truth.dp_flops);
            assert_int_equal(counted.sp_flops, truth.sp_flops);
            assert_int_equal(counted.sp_vector_flops, truth.sp_flops);
            assert_int_equal(counted.dp_vector_flops, 0);
            known += check_figure(counted.bytes, truth.bytes);
            known += check_figure(counted.iterations, truth.iterations);
            known += check_figure(counted.entries, MAX(truth.entries, truth.iterations > 0));
            figures += 3;
        }
    }
    assert_true(figures > 10000);
    assert_true(known > figures * 2 / 3);
}

TEST(a_thread_that_stops_leaves_counts_that_are_nearly_right)
{
    for (uint32_t seed = 0; seed < 1000; seed++) {
        g_autoptr(Trial) trial = trial_new(seed);

        add_random_blocks(trial, 1 + (int)seed % MOST_BLOCKS);
        plan_trial(trial, 50);
        while (walk(trial, g_rand_int_range(trial->random, 1, 200)))
            continue;
        for (int loop = NO_LOOP; loop < trial->forest->loop_count; loop++) {
            Counted counted = counted_in(trial, loop), truth = trial->truth[loop + 1];

            assert_in_range(counted.dp_flops, MAX(truth.dp_flops - 40, 0), truth.dp_flops + 40);
            if (counted.iterations != COUNT_UNKNOWN)
                assert_in_range(counted.iterations, MAX(truth.iterations - 8, 0), truth.iterations + 8);
            assert_false(counted.iterations > 0 && counted.entries == 0);
        }
    }
}

/* A function whose one loop repeats an instruction of KIND and an addition; it has run. */
static Trial *run_short_loop(Kind kind)
{
    Trial *trial = trial_new(1);

    add_op(trial, MOVE, OUT, OUT);
    end_block(trial);
    add_op(trial, LOAD, OUT, OUT);
    add_op(trial, kind, OUT, OUT);
    add_op(trial, ADDSD, OUT, OUT);
    add_op(trial, BRANCH, 1, OUT);
    end_block(trial);
    add_op(trial, RETURN, OUT, OUT);
    end_block(trial);
    plan_trial(trial, 100);
    trial->branch_percent = 99;
    for (int i = 0; i < 100; i++)
        assert_true(walk(trial, INT64_MAX));
    return trial;
}

TEST(one_increment_serves_several_iterations_of_a_short_loop)
{
    g_autoptr(Trial) trial = run_short_loop(MOVE);
    Counted counted = counted_in(trial, 0);

    assert_int_equal(counted.iterations, trial->truth[1].iterations);
    assert_int_equal(counted.entries, 100);
    assert_int_equal(counted.bytes, 4 * counted.iterations);
    assert_in_range(trial->increments, 100, counted.iterations / 6);
    assert_false(counted.inflated);
}

TEST(a_short_loop_with_a_call_is_inflated)
{
    g_autoptr(Trial) trial = run_short_loop(CALL);
    Counted counted = counted_in(trial, 0);

    assert_int_equal(counted.iterations, trial->truth[1].iterations);
    assert_int_equal(counted.entries, 100);
    assert_true(counted.inflated);
}

/* As in `if (x != 0)` for a real x. The flags are live between the two branches. */
TEST(nothing_is_counted_between_two_branches_on_one_comparison)
{
    enum { SECOND_BRANCH = 2 };
    g_autoptr(Trial) trial = trial_new(1);

    add_op(trial, LOAD, OUT, OUT);
    add_op(trial, BRANCH, 2, OUT);
    end_block(trial);
    add_op(trial, BRANCH, 3, OUT);
    end_block(trial);
    add_op(trial, ADDSD, OUT, OUT);
    end_block(trial);
    add_op(trial, LOAD, OUT, OUT);
    add_op(trial, RETURN, OUT, OUT);
    end_block(trial);
    plan_trial(trial, 100);

    assert_true(trial->route->counter_count > 0);
    for (unsigned i = 0; i < trial->route->pieces->len; i++) {
        const Piece *piece = &g_array_index(trial->route->pieces, Piece, i);

        assert_false(op_at(piece->address) == SECOND_BRANCH && piece->counter != NO_COUNTER);
    }
}

TEST(the_ledger_knows_refusals)
{
    g_autoptr(Trial) trial = run_short_loop(MOVE);
    g_autoptr(Ledger) ledger = ledger_of(trial);
    Refusal refusal;

    assert_true(ledger_find(ledger, BASE, &refusal));
    assert_int_equal(refusal, REFUSAL_NONE);
    assert_true(ledger_find(ledger, 2 * BASE, &refusal));
    assert_int_equal(refusal, REFUSAL_UNMOVABLE);
    assert_false(ledger_find(ledger, BASE + 1, &refusal));
}

TEST(a_ledger_that_is_cut_short_gives_nothing)
{
    g_autoptr(Trial) trial = run_short_loop(MOVE);
    g_autoptr(Ledger) ledger = ledger_of(trial);

    for (size_t size = 0; size < g_bytes_get_size(ledger->bytes); size++) {
        g_autoptr(GBytes) start = g_bytes_new_from_bytes(ledger->bytes, 0, size);
        g_autoptr(GArray) counted = ledger_count(&(Ledger){start, ledger->counter_count}, trial->counters);

        assert_int_equal(counted->len, 0);
    }
}

TEST(a_trimmed_ledger_decodes_what_ran_and_admits_what_it_lacks)
{
    g_autoptr(Trial) trial = run_short_loop(MOVE);
    g_autoptr(Ledger) ledger = ledger_of(trial);
    g_autoptr(Ledger) used = ledger_trim(ledger, trial->counters);
    g_autoptr(Ledger) unused = ledger_trim(ledger, NULL);
    Refusal refusal;

    assert_true(g_bytes_equal(used->bytes, ledger->bytes));
    assert_true(g_bytes_get_size(unused->bytes) < g_bytes_get_size(ledger->bytes));
    assert_true(ledger_find(unused, BASE, &refusal));
    assert_null(ledger_count(unused, trial->counters));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_exact_or_unknown),
        cmocka_unit_test(a_thread_that_stops_leaves_counts_that_are_nearly_right),
        cmocka_unit_test(one_increment_serves_several_iterations_of_a_short_loop),
        cmocka_unit_test(a_short_loop_with_a_call_is_inflated),
        cmocka_unit_test(nothing_is_counted_between_two_branches_on_one_comparison),
        cmocka_unit_test(the_ledger_knows_refusals),
        cmocka_unit_test(a_ledger_that_is_cut_short_gives_nothing),
        cmocka_unit_test(a_trimmed_ledger_decodes_what_ran_and_admits_what_it_lacks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

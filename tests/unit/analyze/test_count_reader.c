/* A process may be killed between any two steps of saving its counts. */
#include "analyze/reduction.h"
#include "format/plan.h"
#include "scratch.h"
#include "unit.h"

enum { MODULE = 1, COUNTERS = 3, BLOCK = 2 * PLAN_PAGE, CHUNK = 1024, CHECKSUM = 77 };

typedef struct {
    union {
        TraceHeader header;
        uint8_t padding[TRACE_FIRST_CHUNK];
    };
    uint64_t chunk[CHUNK / sizeof(uint64_t)];
    TraceWriter writer;
} Trace;

static void put(Trace *trace, TraceRecord record)
{
    assert_true(trace_writer_append(&trace->writer, &record));
}

static void start(Trace *trace, uint64_t offset)
{
    *trace = (Trace){.header = {.counted_images = 1, .count_flags = TRACE_COUNTS_WANTED}};
    trace_header_stamp(&trace->header);
    trace_writer_start(&trace->writer, trace->chunk, CHUNK);
    put(trace, (TraceRecord){TRACE_MODULE, .module = {MODULE, TRACE_LIBRARY, "/gone/libx.so", "ab12"}});
    put(trace, (TraceRecord){TRACE_COUNTERS, .counters = {1, BLOCK, MODULE, CHECKSUM, offset, COUNTERS}});
}

static void put_count(Trace *trace, uint64_t index, uint64_t value)
{
    put(trace, (TraceRecord){TRACE_COUNT, .count = {MODULE, index, value}});
}

static void put_saved(Trace *trace, uint64_t counts)
{
    put(trace, (TraceRecord){TRACE_SAVED, .saved = {1, counts}});
}

/* The file has two blocks, whose sums are those that assert_counts expects. */
static Reduction *reduce(const Trace *trace, bool with_file)
{
    static const uint64_t blocks[2][BLOCK / sizeof(uint64_t)] = {{[PLAN_PAGE / sizeof(uint64_t)] = 5, 0, 1},
                                                                 {[PLAN_PAGE / sizeof(uint64_t)] = 2, 0, 8}};
    g_autoptr(Scratch) directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "p" TRACE_SUFFIX, NULL);
    g_autofree char *counters = g_strconcat(path, ".1" TRACE_COUNTERS_SUFFIX, NULL);

    assert_true(g_file_set_contents_full(path, (const char *)trace, offsetof(Trace, writer), 0, 0600, NULL));
    if (with_file)
        assert_true(g_file_set_contents_full(counters, (const char *)blocks, sizeof blocks, 0, 0600, NULL));
    return reduction_new(path, NULL);
}

static void assert_counts(const Trace *trace, bool with_file)
{
    g_autoptr(Reduction) reduction = reduce(trace, with_file);
    const ModuleCounts *module = &g_array_index(reduction->counts.modules, ModuleCounts, 0);

    assert_false(reduction->counts.incomplete);
    assert_int_equal(module->plan_checksum, CHECKSUM);
    assert_int_equal(module->counter_count, COUNTERS);
    assert_memory_equal(module->counters, ((uint64_t[]){7, 0, 9}), COUNTERS * sizeof(uint64_t));
}

static bool is_incomplete(const Trace *trace, bool with_file)
{
    g_autoptr(Reduction) reduction = reduce(trace, with_file);

    return reduction->counts.incomplete;
}

TEST(counts_are_the_same_after_each_step_of_saving)
{
    Trace trace;

    start(&trace, PLAN_PAGE);
    assert_counts(&trace, true);
    put_count(&trace, 0, 7);
    assert_counts(&trace, true);
    put_count(&trace, 2, 9);
    put_saved(&trace, 2);
    assert_counts(&trace, true);
    trace.header.count_flags |= TRACE_COUNTS_SAVED;
    assert_counts(&trace, true);
    assert_counts(&trace, false);
}

TEST(a_copy_from_before_a_failed_exec_is_replaced)
{
    Trace trace;

    start(&trace, PLAN_PAGE);
    put_count(&trace, 0, 3);
    put_saved(&trace, 1);
    assert_counts(&trace, true);
    assert_true(is_incomplete(&trace, false));

    put_count(&trace, 0, 4); /* of a copy that was never finished */
    put_count(&trace, 0, 7);
    put_count(&trace, 2, 9);
    put_saved(&trace, 2);
    trace.header.count_flags |= TRACE_COUNTS_SAVED;
    assert_counts(&trace, false);
}

TEST(missing_and_senseless_counts_are_incomplete)
{
    Trace trace;

    start(&trace, PLAN_PAGE);
    assert_true(is_incomplete(&trace, false));
    put_count(&trace, COUNTERS, 1);
    put_saved(&trace, 1);
    trace.header.count_flags |= TRACE_COUNTS_SAVED;
    assert_true(is_incomplete(&trace, false));

    start(&trace, BLOCK - sizeof(uint64_t));
    assert_true(is_incomplete(&trace, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_the_same_after_each_step_of_saving),
        cmocka_unit_test(a_copy_from_before_a_failed_exec_is_replaced),
        cmocka_unit_test(missing_and_senseless_counts_are_incomplete),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A metric that no code knows of goes from its declaration in a trace to every output. */
#include <libdeflate.h>
#include <string.h>

#include "analyze/analyze.h"
#include "format/trace.h"
#include "model/run/metric_model.h"
#include "render/export/export.h"
#include "scratch.h"
#include "tables/compare/compare_tables.h"
#include "tables/page/page.h"
#include "unit.h"

enum { PARCELS = 7, LETTERS, SCALE = 100, CHUNK = 4096 };

/* OUTER calls INNER, which sends PARCELS parcels and 2 letters. OUTER sends 3 parcels, and nobody 1. */
static Run *analyze_post_office(const char *directory, uint64_t parcels)
{
    const TraceFrame frames[] = {trace_frame(1, 0x10), trace_frame(2, 0x20)};
    const TraceRecord records[] = {
        {TRACE_MODULE, .module = {1, TRACE_LIBRARY, "/gone/outer.so", "ab"}},
        {TRACE_MODULE, .module = {2, TRACE_LIBRARY, "/gone/inner.so", "cd"}},
        {TRACE_THREAD, .thread = {0, 1, 0}},
        {TRACE_SAMPLE, .sample = {4000, 4000, 4000, .depth = 1, .frames = frames}},
        {TRACE_VALUE, .value = {PARCELS, 3, true}},
        {TRACE_SAMPLE, .sample = {.depth = 2, .frames = frames}},
        {TRACE_VALUE, .value = {PARCELS, parcels, true}},
        {TRACE_VALUE, .value = {LETTERS, 2, true}},
        {TRACE_VALUE, .value = {PARCELS, 1, false}},
        {TRACE_METRIC, .metric = {PARCELS, "post", "parcels", "grams", SCALE, "weight of the post"}},
        {TRACE_METRIC, .metric = {LETTERS, "post", "letters", "grams", SCALE, "weight of the post"}},
    };
    g_autofree char *bytes = g_malloc0(TRACE_FIRST_CHUNK + CHUNK);
    g_autofree char *raw = g_build_filename(directory, EXPERIMENT_RAW, NULL);
    g_autofree char *path = g_build_filename(raw, "post" TRACE_SUFFIX, NULL);
    g_autoptr(Manifest) manifest = manifest_new("run");
    TraceHeader header = {.pid = 1, .period_us = 4000, .host = "node", .ended = TRACE_EXITED};
    TraceWriter writer;

    trace_header_stamp(&header);
    memcpy(bytes, &header, sizeof header);
    trace_writer_start(&writer, bytes + TRACE_FIRST_CHUNK, CHUNK);
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        assert_true(trace_writer_append(&writer, &records[i]));
    g_mkdir_with_parents(raw, 0700);
    assert_true(g_file_set_contents(path, bytes, TRACE_FIRST_CHUNK + CHUNK, NULL));

    g_autoptr(Run) run = analyze_run(&(Analysis){directory, manifest}, NULL);
    g_autofree char *profile = g_build_filename(directory, EXPERIMENT_PROFILE, NULL);

    assert_true(run_write(run, profile, NULL));
    return run_read(profile, NULL);
}

/* Of the row whose module is MODULE, which may be NULL. */
static double cell(const Table *table, const char *module, const char *key)
{
    for (guint row = 0; row < table->rows->len; row++)
        if (!g_strcmp0(table_text(table, row, "module"), module))
            return table_number(table, row, key);
    return -1;
}

static char *exported(void (*export)(const RunModel *, FILE *), const RunModel *model, size_t *size)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, size);

    export(model, out);
    fclose(out);
    return bytes;
}

TEST(it_is_in_the_table_and_leaves_cpu_time_alone)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Run) run = analyze_post_office(directory, 10);
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(MetricModel) letters = metric_model_choose(model, "post:letters", NULL);
    g_autoptr(Table) all = table_make(&METRICS_TABLE, model), part = table_make(&METRICS_TABLE, letters);

    assert_string_equal(table_text(all, 0, "unit"), "grams");
    assert_int_equal(cell(all, "inner.so", "value"), 1200);
    assert_int_equal(cell(all, "outer.so", "value"), 300);
    assert_int_equal(cell(all, "outer.so", "with_callees"), 1500);
    assert_int_equal(cell(all, NULL, "value"), 100);
    assert_int_equal(cell(part, "inner.so", "value"), 200);
    assert_int_equal(model->totals.samples, 1);
    assert_null(metric_model_choose(model, "post:cards", NULL));
}

TEST(it_is_in_the_exports_and_the_flame_graph)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Run) run = analyze_post_office(directory, 10);
    g_autoptr(RunModel) model = run_model_new(run, NULL);
    g_autoptr(MetricModel) post = metric_model_choose(model, "post", NULL);
    g_autoptr(Page) page = page_of_run(model);
    struct libdeflate_decompressor *gunzip = libdeflate_alloc_decompressor();
    char pprof[4096];
    size_t size, drawn = 0;
    g_autofree char *folded = exported(export_folded, post, &size),
                    *packed = exported(export_pprof, model, &size);

    assert_true(g_regex_match_simple("^[^;]*outer[^;]* 300\n[^;]*outer[^;]*;[^;]*inner[^;]* 1200\n"
                                     "\\(no stack: parcels\\) 100\n$",
                                     folded, 0, 0));
    assert_int_equal(libdeflate_gzip_decompress(gunzip, packed, size, pprof, sizeof pprof, &size), 0);
    libdeflate_free_decompressor(gunzip);
    assert_non_null(memmem(pprof, size, "grams", strlen("grams")));
    for (guint i = 0; i < page->tables->len; i++) {
        const Table *table = page->tables->pdata[i];

        for (guint row = 0; g_str_equal(table->name, "chart-flames-0") && row < table->rows->len; row++)
            drawn += (size_t)table_number(table, row, "self");
    }
    assert_int_equal(drawn, 1600);
}

TEST(it_is_compared)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Run) before = analyze_post_office(directory, 10), after = analyze_post_office(directory, 22);
    g_autoptr(RunModel) first = run_model_new(before, NULL), second = run_model_new(after, NULL);
    g_autoptr(MetricModel) a = metric_model_choose(first, "post", NULL),
                           b = metric_model_choose(second, "post", NULL);
    g_autoptr(Comparison) comparison =
        comparison_of_metric((const RunModel *[]){a, b}, (const char *[]){"a", "b"}, 2);
    g_autoptr(Table) table = table_make(&COMPARE_METRIC_TABLE, comparison);

    assert_int_equal(cell(table, "inner.so", "value_a"), 1200);
    assert_int_equal(cell(table, "inner.so", "value_b"), 2400);
    assert_int_equal(cell(table, "inner.so", "change_pct_b"), 100);
    assert_int_equal(cell(table, "outer.so", "change_pct_b"), 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_in_the_table_and_leaves_cpu_time_alone),
        cmocka_unit_test(it_is_in_the_exports_and_the_flame_graph),
        cmocka_unit_test(it_is_compared),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The tables `function-profile` and `loop-profile`: whether the time is in a few places or spread over many.
 */
#include "model/run/flat_profile.h"
#include "tables/columns.h"

/* clang-format off */
#define BUCKET_COLUMN TEXT_COLUMN("bucket", "Bucket", "Bucket", SHOWN | IS_LABEL, "a range of shares of all CPU time")
#define COVERAGE_COLUMN REAL_COLUMN("coverage_pct", "Coverage (%)", "Share", "%", SHOWN, "the sum of their shares")
/* clang-format on */

static const Column FUNCTION_COLUMNS[] = {
    BUCKET_COLUMN,
    INTEGER_COLUMN("functions", "Nb Functions", "Functions", SHOWN,
                   "the functions whose share is in that range"),
    COVERAGE_COLUMN,
    REAL_COLUMN("cumulative_pct", "Cumulative Coverage (%)", "Cumulative", "%", SHOWN,
                "the same with the buckets above; what the last lacks of 100 is unsampled"),
};

static const Column LOOP_COLUMNS[] = {
    BUCKET_COLUMN,
    INTEGER_COLUMN("loops", "Nb Loops", "Loops", SHOWN, "the loops whose exclusive share is in that range"),
    COVERAGE_COLUMN,
    REAL_COLUMN("cumulative_pct", "Cumulative Coverage (%)", "Cumulative", "%", SHOWN,
                "the same with the buckets above; the last is all the time in loops"),
    REAL_COLUMN("innermost_pct", "Innermost Coverage (%)", "Innermost", "%", SHOWN,
                "the part of coverage_pct in loops that hold no other"),
    REAL_COLUMN("in_between_pct", "In-between Coverage (%)", "In between", "%", SHOWN,
                "the part in loops that are inside one loop and hold another"),
    REAL_COLUMN("outermost_pct", "Outermost Coverage (%)", "Outermost", "%", SHOWN,
                "the part in loops that hold others and are inside none"),
};

static const struct {
    const char *name;
    double above_pct;
} BUCKETS[] = {
    {"> 8%", 8},
    {"4-8%", 4},
    {"2-4%", 2},
    {"1-2%", 1},
    {"0.5-1%", 0.5},
    {"0.25-0.5%", 0.25},
    {"0.125-0.25%", 0.125},
    {"< 0.125%", 0},
};

enum { BUCKET_COUNT = G_N_ELEMENTS(BUCKETS) };

typedef struct {
    int64_t count, ns;
    int64_t innermost_ns, in_between_ns, outermost_ns;
} Bucket;

/* Returns the bucket that took it. */
static Bucket *add_to_bucket(Bucket *buckets, int64_t ns, int64_t total_ns)
{
    int index = 0;

    while (index < BUCKET_COUNT - 1 && percent_of(ns, total_ns) <= BUCKETS[index].above_pct)
        index++;
    buckets[index].count++;
    buckets[index].ns += ns;
    return &buckets[index];
}

static void add_row(Table *table, const char *count_key, const Bucket *buckets, int index, int64_t total_ns)
{
    int64_t cumulative_ns = 0;

    for (int i = 0; i <= index; i++)
        cumulative_ns += buckets[i].ns;
    table_add_row(table, (RowShape){0});
    table_set_text(table, "bucket", BUCKETS[index].name);
    table_set_integer(table, count_key, buckets[index].count);
    table_set_real(table, "coverage_pct", percent_of(buckets[index].ns, total_ns));
    table_set_real(table, "cumulative_pct", percent_of(cumulative_ns, total_ns));
}

static void fill_function_profile(Table *table, const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    Bucket buckets[BUCKET_COUNT] = {0};

    for (Id id = 0; id < rows_in(model->run->functions); id++)
        if (flat->hotspots[id].cpu_ns > 0)
            add_to_bucket(buckets, flat->hotspots[id].cpu_ns, model->totals.cpu_ns);
    for (int i = 0; i < BUCKET_COUNT; i++)
        add_row(table, "functions", buckets, i, model->totals.cpu_ns);
}

const TableType FUNCTION_PROFILE_TABLE = {
    .name = "function-profile",
    .heading = "Function Based Profile",
    .columns = COLUMNS_OF(FUNCTION_COLUMNS),
    .help = "how many functions take how much of the time",
    .of_run = fill_function_profile,
};

static void add_loop(Bucket *buckets, const FlatProfile *flat, const Hotspot *loop)
{
    Bucket *bucket = add_to_bucket(buckets, loop->exclusive_ns, flat->model->totals.cpu_ns);

    if (loop->first_child == NONE)
        bucket->innermost_ns += loop->exclusive_ns;
    else if (flat->hotspots[loop->parent].loop != NONE)
        bucket->in_between_ns += loop->exclusive_ns;
    else
        bucket->outermost_ns += loop->exclusive_ns;
}

static void fill_loop_profile(Table *table, const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    const int64_t total_ns = model->totals.cpu_ns;
    Bucket buckets[BUCKET_COUNT] = {0};

    for (Id id = 0; id < flat->hotspot_count; id++)
        if (flat->hotspots[id].loop != NONE && flat->hotspots[id].exclusive_ns > 0)
            add_loop(buckets, flat, &flat->hotspots[id]);
    for (int i = 0; i < BUCKET_COUNT; i++) {
        add_row(table, "loops", buckets, i, total_ns);
        table_set_real(table, "innermost_pct", percent_of(buckets[i].innermost_ns, total_ns));
        table_set_real(table, "in_between_pct", percent_of(buckets[i].in_between_ns, total_ns));
        table_set_real(table, "outermost_pct", percent_of(buckets[i].outermost_ns, total_ns));
    }
}

const TableType LOOP_PROFILE_TABLE = {
    .name = "loop-profile",
    .heading = "Loop Based Profile",
    .columns = COLUMNS_OF(LOOP_COLUMNS),
    .help = "the same for loops, by their place in the nest",
    .of_run = fill_loop_profile,
};

/* The table `function-profile`: whether the time is in a few functions or spread over many. */
#include "views/columns.h"
#include "views/coverage.h"
#include "views/run_tables.h"

static const Column COLUMNS[] = {
    TEXT_COLUMN("bucket", "Bucket", "Bucket", SHOWN | IS_LABEL, "a range of shares of all CPU time"),
    INTEGER_COLUMN("functions", "Nb Functions", "Functions", SHOWN,
                   "the functions whose share is in that range"),
    REAL_COLUMN("coverage_pct", "Coverage (%)", "Share", "%", SHOWN, "the sum of their shares"),
    REAL_COLUMN("cumulative_pct", "Cumulative Coverage (%)", "Cumulative", "%", SHOWN,
                "the same with the buckets above; what the last lacks of 100 is unsampled"),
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

Table *function_profile_table(const RunView *view)
{
    Table *table =
        columns_new_table(view, "function-profile", "Function Based Profile", COLUMNS, G_N_ELEMENTS(COLUMNS));
    g_autoptr(Coverage) coverage = coverage_new(view);
    int64_t total_ns = view->totals.cpu_ns, cumulative_ns = 0;
    guint place = 0;

    for (size_t bucket = 0; bucket < G_N_ELEMENTS(BUCKETS); bucket++) {
        int64_t functions = 0, bucket_ns = 0;

        for (; place < coverage->order->len; place++) {
            const Region *region = coverage_nth(coverage, place);

            if (percent_of(region->cpu_ns, total_ns) <= BUCKETS[bucket].above_pct)
                break;
            if (region->function != NONE) {
                functions++;
                bucket_ns += region->cpu_ns;
            }
        }
        cumulative_ns += bucket_ns;
        table_add_row(table, (RowShape){0});
        table_set_text(table, "bucket", BUCKETS[bucket].name);
        table_set_integer(table, "functions", functions);
        table_set_real(table, "coverage_pct", percent_of(bucket_ns, total_ns));
        table_set_real(table, "cumulative_pct", percent_of(cumulative_ns, total_ns));
    }
    return table;
}

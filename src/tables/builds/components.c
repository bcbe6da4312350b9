/* The table `components`. Markdown has the columns of TheRock's report, in minutes whatever the build's
 * length; the terminal has columns of its own, in a unit that suits it. */
#include "model/builds/build_model.h"
#include "model/figures.h"
#include "tables/columns.h"

enum { REFERENCE = IN_MARKDOWN | NOT_IN_TEXT };

static const double SECOND_NS = 1e9, MINUTE_NS = 60e9;

/* The terminal counts in seconds while every figure has three digits at most. */
static const double MOST_IN_SECONDS_NS = 1000e9;

static const Column COLUMNS[] = {
    TEXT_COLUMN("component", "component", "Component", SHOWN | IS_LABEL,
                "its name; `unknown` has the jobs of no component, `(build tools)` what make, ninja and the "
                "scripts around them used themselves"),
    REAL_COLUMN("wall_time_sum_min", "wall_time_sum (minutes)", NULL, "min", REFERENCE,
                "the sum of its jobs' durations"),
    REAL_COLUMN("wall_time_span_min", "wall_time_span (minutes)", NULL, "min", REFERENCE,
                "from its first job's start to its last job's end"),
    REAL_COLUMN("wall_time_est_elapsed_min", "wall_time_est_elapsed (minutes)", NULL, "min", REFERENCE,
                "wall_time_sum_min divided by the average concurrency of the whole build"),
    REAL_COLUMN("avg_concurrency", "avg_concurrency", NULL, NULL, REFERENCE,
                "wall_time_sum_min / wall_time_span_min"),
    INTEGER_COLUMN("peak_concurrency", "peak_concurrency", NULL, REFERENCE,
                   "the most of its jobs at one instant; an end comes before a start at the same time"),
    REAL_COLUMN("cpu_sum_min", "cpu_sum (minutes)", NULL, "min", REFERENCE,
                "the CPU time of its processes, each counted once"),
    REAL_COLUMN("user_sum_min", "user_sum (minutes)", NULL, "min", REFERENCE, "the part of it in user mode"),
    REAL_COLUMN("sys_sum_min", "sys_sum (minutes)", NULL, "min", REFERENCE, "the part of it in the kernel"),
    REAL_COLUMN("max_rss_mb", "max_rss_mb", NULL, "MiB", REFERENCE,
                "the resident memory of its largest process"),
    {"max_rss_gb", "max_rss_gb", NULL, "GiB", "the same", COLUMN_REAL, 4, REFERENCE},
    INTEGER_COLUMN("jobs", "jobs", "Jobs", IN_TEXT, "how many it has"),
    INTEGER_COLUMN("failed_jobs", "failed_jobs", "Failed", IN_TEXT | BLANK_IF_NONE,
                   "those with an exit status other than 0, or killed by a signal"),
    REAL_COLUMN("weighted_elapsed_min", "weighted_elapsed (minutes)", NULL, "min", NOT_IN_TEXT,
                "its share of the elapsed time, each instant being split among the jobs then running; the "
                "column sums to the time in which any job ran"),
    REAL_COLUMN("peak_total_rss_mb", "peak_total_rss_mb", NULL, "MiB", NOT_IN_TEXT,
                "the most memory that its jobs held at one instant; sampled, and never less than max_rss_mb"),
};

#define SCREEN_COLUMN(key, title, unit, decimals, flags, help)                                        \
    {                                                                                                 \
        key, title, title, unit, help, COLUMN_REAL, decimals, NOT_IN_MARKDOWN | NOT_IN_DATA | (flags) \
    }

/* Marks the columns whose unit depends on the build. */
static const char TIME[] = "s";

static const Column SCREEN_COLUMNS[] = {
    SCREEN_COLUMN("cpu", "CPU", TIME, 2, IN_TEXT, "the CPU time of its processes"),
    SCREEN_COLUMN("share", "Share", "%", 1, IN_TEXT, "of the CPU time of the whole build"),
    SCREEN_COLUMN("user", "User", TIME, 2, 0, "its CPU time in user mode"),
    SCREEN_COLUMN("sys", "System", TIME, 2, 0, "its CPU time in the kernel"),
    SCREEN_COLUMN("weighted", "Elapsed", TIME, 2, IN_TEXT,
                  "its share of the elapsed time, each instant being split among the jobs then running"),
    SCREEN_COLUMN("estimated", "Est. elapsed", TIME, 2, 0,
                  "its wall sum divided by the average concurrency of the whole build"),
    SCREEN_COLUMN("largest", "Max RSS", "MiB", 0, IN_TEXT, "the resident memory of its largest process"),
    SCREEN_COLUMN("together", "Total RSS", "MiB", 0, IN_TEXT | IF_ROOM,
                  "the most memory that its jobs held at one instant (sampled)"),
    SCREEN_COLUMN("sum", "Wall sum", TIME, 2, IN_TEXT | IF_ROOM, "the sum of its jobs' durations"),
    SCREEN_COLUMN("span", "Span", TIME, 2, IN_TEXT | IF_ROOM,
                  "from its first job's start to its last job's end"),
    SCREEN_COLUMN("average", "Average", "jobs", 1, IN_TEXT | IF_ROOM, "its wall sum divided by its span"),
    SCREEN_COLUMN("peak", "Peak", "jobs", 0, IN_TEXT | IF_ROOM, "the most of its jobs at one instant"),
};

typedef struct {
    Table *table;
    const BuildModel *model;
    double unit_ns; /* of the terminal's times */
} Sheet;

static void set_time(const Sheet *sheet, const char *key, const char *screen_key, double ns)
{
    table_set_real(sheet->table, key, ns / MINUTE_NS);
    table_set_real(sheet->table, screen_key, ns / sheet->unit_ns);
}

static void set_figure(const Sheet *sheet, const char *key, const char *screen_key, double value)
{
    table_set_real(sheet->table, key, value);
    table_set_real(sheet->table, screen_key, value);
}

static void add_row(const Sheet *sheet, const Component *component)
{
    const BuildTotals *whole = &sheet->model->totals;
    const ComponentTotals *totals = &component->totals;
    const double sum_ns = (double)totals->wall_sum_ns;
    const double cpu_ns = or_unknown(component_cpu_ns(totals));

    table_add_row(sheet->table, (RowShape){.minor = !component->is_tools && totals->jobs == 0});
    table_set_text(sheet->table, "component", component->name);
    set_time(sheet, "cpu_sum_min", "cpu", cpu_ns);
    table_set_real(sheet->table, "share", 100 * cpu_ns / (double)whole->cpu_ns);
    set_time(sheet, "user_sum_min", "user", or_unknown(totals->user_ns));
    set_time(sheet, "sys_sum_min", "sys", or_unknown(totals->kernel_ns));
    set_figure(sheet, "max_rss_mb", "largest", to_megabytes(totals->max_rss_kb));
    table_set_real(sheet->table, "max_rss_gb", to_megabytes(totals->max_rss_kb) / 1024);
    if (whole->peak_rss_kb != NONE)
        set_figure(sheet, "peak_total_rss_mb", "together", to_megabytes(totals->peak_rss_kb));
    if (component->is_tools)
        return;
    set_time(sheet, "wall_time_sum_min", "sum", sum_ns);
    set_time(sheet, "wall_time_span_min", "span", (double)(totals->last_end_ns - totals->first_start_ns));
    set_time(sheet, "wall_time_est_elapsed_min", "estimated",
             whole->wall_sum_ns > 0 ? sum_ns / (double)whole->wall_sum_ns * (double)whole->span_ns : 0);
    set_time(sheet, "weighted_elapsed_min", "weighted", totals->weighted_ns);
    set_figure(sheet, "avg_concurrency", "average", component_concurrency(totals));
    table_set_integer(sheet->table, "peak_concurrency", totals->peak_concurrency);
    table_set_real(sheet->table, "peak", totals->peak_concurrency);
    table_set_integer(sheet->table, "jobs", totals->jobs);
    table_set_integer(sheet->table, "failed_jobs", totals->failed_jobs);
}

static void fill(Table *table, const BuildModel *model)
{
    const BuildTotals *whole = &model->totals;
    const bool is_long =
        (double)MAX(MAX(whole->cpu_ns, whole->wall_sum_ns), whole->span_ns) >= MOST_IN_SECONDS_NS;
    const Sheet sheet = {table, model, is_long ? MINUTE_NS : SECOND_NS};
    g_autoptr(GArray) components = build_components(model);

    for (size_t i = 0; i < G_N_ELEMENTS(SCREEN_COLUMNS); i++) {
        Column column = SCREEN_COLUMNS[i];

        if (is_long && column.unit == TIME) {
            column.unit = "min";
            column.decimals = 1;
        }
        table_insert_column(table, table->columns->len, &column);
    }
    table->is_bare = true;
    for (guint i = 0; i < components->len; i++)
        add_row(&sheet, &g_array_index(components, Component, i));
}

const TableType COMPONENTS_TABLE = {
    .name = "components",
    .heading = "Components",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "the time, concurrency and memory of each component",
    .of_build = fill,
};

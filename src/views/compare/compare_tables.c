#include "views/compare/compare_tables.h"

#include "views/columns.h"
#include "views/compare/difference.h"
#include "views/figures.h"

/* The terminal shows this many parts of the time. */
enum { MAIN_ROWS = 15 };

/* Less than this is rounded to nothing. */
static const double LEAST_SHOWN = 0.005;

static const struct {
    const char *name, *heading;
    const char *key, *title;               /* of the item's name */
    const char *detail_key, *detail_title; /* or NULL */
    unsigned detail_flags;
} SUBJECTS[SUBJECT_COUNT] = {
    {"summary", "Summary", "metric", "Metric", "unit", "Unit", SHOWN | BLANK_IF_NONE},
    {"flops", "FLOPS Breakdown", "metric", "Metric", "unit", "Unit", SHOWN | BLANK_IF_NONE},
    {"categories", "Categories", "category", "Category"},
    {"functions", "Functions", "function", "Function", "module", "Module", IN_MARKDOWN},
    {"loops", "Loops", "loop", "Loop", "function", "Function", SHOWN},
    {"libraries", "Libraries", "library", "Library", "path", "Path", IN_MARKDOWN},
    {"components", "Components", "component", "Component"},
};

static const char *const MAIN_METRICS[] = {
    "wall_s", "elapsed_s",      "cpu_s", "ranks",           "computing_threads", "peak_rss_mb", "flops",
    "gflops", "vectorized_pct", "jobs",  "critical_path_s", "peak_total_rss_mb", NULL};

/* Each side has these under its own name. */
static const Column VALUE = REAL_COLUMN("value", "Value", "", NULL, ONLY_DATA, "the mean of the repeats"),
                    ROUNDED = TEXT_COLUMN("rounded", "Value", "", SHOWN | NOT_IN_DATA, "the same for people"),
                    TIME = REAL_COLUMN("time_s", "Time", "", "s", SHOWN, "its own CPU time"),
                    SHARE =
                        REAL_COLUMN("share_pct", "Coverage", "Share", "%", IN_MARKDOWN, "of all CPU time"),
                    GFLOPS = REAL_COLUMN("core_gflops", "GFLOPS a Core", "GFLOPS", NULL, IN_MARKDOWN,
                                         "billions of FLOPs for each second of that time"),
                    CHANGE =
                        REAL_COLUMN("change_pct", "Change", "Change", "%", SHOWN, "against the baseline"),
                    NOISE = REAL_COLUMN("noise_pct", "Noise", "±", "%", SHOWN | IF_ROOM,
                                        "half the 95% interval of the change"),
                    VERDICT = TEXT_COLUMN("verdict", "Verdict", "Verdict", SHOWN | BLANK_IF_NONE,
                                          "whether the change is more than noise"),
                    WORKERS =
                        INTEGER_COLUMN("workers", "Workers", "Workers", IN_MARKDOWN, "computing threads"),
                    SPEEDUP = REAL_COLUMN("speedup", "Speedup", "Speedup", "x", SHOWN, "over the baseline"),
                    EFFICIENCY = REAL_COLUMN("efficiency_pct", "Efficiency", "Efficiency", "%", SHOWN,
                                             "the speedup against the gain in workers");

const char *subject_name(Subject subject)
{
    return SUBJECTS[subject].name;
}

/* On the terminal a side's name heads its first column, and the others only where they could be another's. */
static void add_column(Table *table, const Comparison *comparison, int side, const Column *model)
{
    const char *name = comparison->sides->pdata[side];
    Column column = *model;

    column.key = table_keep(table, "%s_%s", model->key, name);
    column.title = model->unit ? table_keep(table, "%s %s (%s)", model->title, name, model->unit)
                               : table_keep(table, "%s %s", model->title, name);
    if (!*model->short_title)
        column.short_title = table_keep(table, "%s", name);
    else if (!(model->flags & IN_TEXT))
        column.short_title = table_keep(table, "%s %s", model->short_title, name);
    table_insert_column(table, table->columns->len, &column);
}

/* A row is filled from left to right, as the columns were added. */
typedef struct {
    Table *table;
    guint column;
} Pen;

static const char *next_key(Pen *pen)
{
    return table_column(pen->table, pen->column++)->key;
}

static void put_real(Pen *pen, double value)
{
    table_set_real(pen->table, next_key(pen), value);
}

static void put_text(Pen *pen, const char *text)
{
    table_set_text(pen->table, next_key(pen), text);
}

static Table *new_table(Subject subject)
{
    const Column columns[] = {
        TEXT_COLUMN(SUBJECTS[subject].key, SUBJECTS[subject].title, NULL, SHOWN | IS_LABEL,
                    "what is compared"),
        TEXT_COLUMN(SUBJECTS[subject].detail_key, SUBJECTS[subject].detail_title, NULL,
                    SUBJECTS[subject].detail_flags, "more about it"),
    };
    Table *table =
        table_new(SUBJECTS[subject].name, SUBJECTS[subject].heading, columns, columns[1].key ? 2 : 1);

    table->run_name = "{run}"; /* so that a side of that name keeps it */
    return table;
}

static Pen start_row(Table *table, Subject subject, const char *name, const char *detail, bool minor)
{
    Pen pen = {table};

    table_add_row(table, (RowShape){.minor = minor});
    put_text(&pen, name);
    if (SUBJECTS[subject].detail_key)
        put_text(&pen, detail);
    return pen;
}

static bool has_flops(Subject subject)
{
    return subject == SUBJECT_FUNCTIONS || subject == SUBJECT_LOOPS;
}

static void add_side_columns(Table *table, const Comparison *comparison, Subject subject, int side)
{
    add_column(table, comparison, side, subject_is_time(subject) ? &TIME : &VALUE);
    add_column(table, comparison, side, subject_is_time(subject) ? &SHARE : &ROUNDED);
    if (has_flops(subject))
        add_column(table, comparison, side, &GFLOPS);
    if (side == 0)
        return;
    add_column(table, comparison, side, &CHANGE);
    add_column(table, comparison, side, &NOISE);
    add_column(table, comparison, side, &VERDICT);
}

static const char *verdict_of(const Difference *difference, Subject subject)
{
    if (isnan(difference->change))
        return NULL;
    if (isnan(difference->before) || isnan(difference->after)) {
        if (!has_flops(subject) || !(fabs(difference->change) <= difference->noise))
            return isnan(difference->before) ? "new" : "gone";
    } else if (difference->change == 0) {
        return "same";
    }
    if (isnan(difference->noise))
        return NULL;
    if (fabs(difference->change) <= difference->noise)
        return "noise";
    if (subject_is_time(subject))
        return difference->change > 0 ? "slower" : "faster";
    return difference->change > 0 ? "higher" : "lower";
}

static void put_side(Pen *pen, const Comparison *comparison, const Item *item, int side)
{
    const double value = side_mean(comparison, item, side, FIGURE_VALUE);

    put_real(pen, value);
    if (subject_is_time(item->subject))
        put_real(pen, side_share_pct(comparison, item, side));
    else
        put_text(pen, isnan(value) ? NULL : table_keep(pen->table, "%.*f", item->detail ? 2 : 0, value));
    if (has_flops(item->subject))
        put_real(pen, ratio_of(side_mean(comparison, item, side, FIGURE_FLOPS), value) / 1e9);
    if (side == 0)
        return;

    const Difference difference = difference_of(comparison, item, side);

    put_real(pen, 100 * ratio_of(difference.after - difference.before, difference.before));
    put_real(pen, 100 * ratio_of(difference.noise, difference.before));
    put_text(pen, verdict_of(&difference, item->subject));
}

static bool is_minor(const Comparison *comparison, const Item *item, guint place)
{
    bool has_value = false;

    for (int side = 0; side < comparison_sides(comparison); side++)
        has_value |= side_mean(comparison, item, side, FIGURE_VALUE) >= LEAST_SHOWN;
    if (item->subject == SUBJECT_SUMMARY)
        return !has_value || !g_strv_contains(MAIN_METRICS, item->name);
    return !has_value || (subject_is_time(item->subject) && place >= MAIN_ROWS);
}

Table *compare_table(const Comparison *comparison, Subject subject)
{
    Table *table = new_table(subject);
    const GPtrArray *items = comparison->items[subject];

    if (subject == SUBJECT_SUMMARY && comparison->member_count == comparison_sides(comparison))
        table->note = "The noise between runs is unknown: record repeats, with the same --name.";
    for (int side = 0; side < comparison_sides(comparison); side++)
        add_side_columns(table, comparison, subject, side);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];
        Pen pen = start_row(table, subject, item->name, item->detail, is_minor(comparison, item, i));

        for (int side = 0; side < comparison_sides(comparison); side++)
            put_side(&pen, comparison, item, side);
    }
    return table;
}

static void put_scaling(Pen *pen, const Comparison *comparison, const Item *item, Figure figure)
{
    const double base_s = side_mean(comparison, item, 0, figure);

    for (int side = 0; side < comparison_sides(comparison); side++) {
        const int workers = comparison_member(comparison, side)->workers;
        const double growth = (double)workers / comparison->members[0].workers;
        const double seconds = side_mean(comparison, item, side, figure);
        const double speedup = base_s > 0 ? ratio_of(base_s, seconds) * (comparison->weak ? growth : 1) : NAN;

        put_real(pen, seconds);
        table_set_integer(pen->table, next_key(pen), workers);
        if (side == 0)
            continue;
        put_real(pen, speedup);
        put_real(pen, 100 * speedup / growth);
    }
}

Table *scaling_table(const Comparison *comparison)
{
    Table *table = new_table(SUBJECT_FUNCTIONS);
    const GPtrArray *items = comparison->items[SUBJECT_FUNCTIONS];

    table->name = "scaling";
    table->heading = comparison->weak ? "Weak Scaling" : "Strong Scaling";
    table->note = "The run's time is elapsed; a function's is that of the thread which spent most in it.";
    for (int side = 0; side < comparison_sides(comparison); side++) {
        add_column(table, comparison, side, &TIME);
        add_column(table, comparison, side, &WORKERS);
        if (side == 0)
            continue;
        add_column(table, comparison, side, &SPEEDUP);
        add_column(table, comparison, side, &EFFICIENCY);
    }

    Pen pen = start_row(table, SUBJECT_FUNCTIONS, "(run)", NULL, false);

    put_scaling(&pen, comparison, comparison_metric(comparison, "elapsed_s"), FIGURE_VALUE);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];

        pen = start_row(table, SUBJECT_FUNCTIONS, item->name, item->detail, i >= MAIN_ROWS);
        put_scaling(&pen, comparison, item, FIGURE_BUSIEST_S);
    }
    return table;
}

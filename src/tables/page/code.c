/* The view "Functions and loops": the table `loops`, cut to the size of a page, and its times by lane. */
#include "tables/page/run_parts.h"

#include <math.h>
#include <string.h>

/* A run with many threads may have a larger page. */
enum { MANY_THREADS = 1024, LARGE_SCALE = 8 };
enum { MOST_ROWS = 1000, MOST_ROWS_WITHOUT_TIME = 300, BYTES_PER_ROW = 500 };
enum { BUDGET = 900000, LEAST_LISTINGS = 250000 };

enum { RADIX = 36 };

static const Column SPREAD_COLUMNS[] = {
    ROW_COLUMN,
    INTEGER_COLUMN("most_us", "Most (µs)", "Most", 0, "the most exclusive time that a lane has in it"),
    TEXT_COLUMN("parts", "Parts", "Parts", 0,
                "each lane's part of that, as equally many digits in base 36; the whole is all z"),
};

/* The hotspot of each row of the table `loops`. */
static GArray *list_hotspots(const FlatProfile *flat)
{
    GArray *ids = g_array_new(false, false, sizeof(Id));

    for (guint i = 0; i < flat->order->len; i++) {
        for (const Hotspot *hotspot = flat_profile_nth(flat, i); hotspot;
             hotspot = flat_profile_next_loop(flat, hotspot, NULL)) {
            const Id id = (Id)(hotspot - flat->hotspots);

            g_array_append_val(ids, id);
        }
    }
    return ids;
}

static int compare_with_callees(gconstpointer first, gconstpointer second, gpointer hotspots)
{
    const Hotspot *all = hotspots;

    return COMPARE(all[*(const Id *)second].with_callees_ns, all[*(const Id *)first].with_callees_ns);
}

/* By hotspot. A parent has at least its child's time and the sort is stable, so what is kept is a tree. */
static bool *choose_hotspots(const FlatProfile *flat, GArray *listed)
{
    g_autoptr(GArray) sorted = g_array_copy(listed);
    bool *kept = g_new0(bool, flat->hotspot_count);
    guint without_time = 0;

    g_array_sort_with_data(sorted, compare_with_callees, flat->hotspots);
    for (guint i = 0; i < MIN(sorted->len, MOST_ROWS); i++) {
        const Id id = g_array_index(sorted, Id, i);

        kept[id] = flat->hotspots[id].with_callees_ns || ++without_time <= MOST_ROWS_WITHOUT_TIME;
    }
    return kept;
}

/* Removes the coldest rows of LOOPS. Returns each hotspot's row in what is left, or NONE. */
static Id *cut_table(Table *loops, const FlatProfile *flat)
{
    g_autoptr(GArray) listed = list_hotspots(flat);
    g_autofree bool *kept = choose_hotspots(flat, listed);
    Id *rows = g_new(Id, flat->hotspot_count);
    g_autofree bool *kept_rows = g_new(bool, listed->len);
    guint count = 0;
    int64_t lost_ns = 0;

    for (Id id = 0; id < flat->hotspot_count; id++)
        rows[id] = NONE;
    for (guint row = 0; row < listed->len; row++) {
        const Id id = g_array_index(listed, Id, row);

        kept_rows[row] = kept[id];
        if (kept[id])
            rows[id] = count++;
        else
            lost_ns += flat->hotspots[id].exclusive_ns;
    }
    if (count < listed->len)
        loops->note = table_keep(loops,
                                 "Left out of this page: the %u coldest rows, with %.2f%% of the time. "
                                 "`hotloop report DIR --table loops --all` has them.",
                                 listed->len - count, percent_of(lost_ns, flat->model->totals.cpu_ns));
    table_filter(loops, kept_rows);
    return rows;
}

/* The exclusive time by row and then lane. That of a loop without a row goes to the row around it. */
static int64_t *sum_lanes(const RunPage *run, const Id *rows, guint row_count)
{
    const RunModel *model = run->model;
    const FlatProfile *flat = run->flat;
    const Id unsampled = rows[flat->hotspot_count - 1];
    int64_t *ns = g_new0(int64_t, (size_t)row_count * run->lanes.count);

    for (int i = 0; i < model->totals.threads; i++) {
        const ThreadModel *thread = &model->threads[model->thread_order[i]];
        const Id lane = run->lanes.of_thread[model->thread_order[i]];

        for (Id each = thread->first_time; each < thread->end_time; each++) {
            const StackTime *time = run_stack_time(model->run, each);
            Id hotspot = flat_profile_hotspot_at(flat, time->stack);

            while (hotspot != NONE && rows[hotspot] == NONE)
                hotspot = flat->hotspots[hotspot].parent;
            if (hotspot != NONE)
                ns[rows[hotspot] * run->lanes.count + lane] += time->user_ns + time->kernel_ns;
        }
        if (unsampled != NONE)
            ns[unsampled * run->lanes.count + lane] += thread->unsampled_ns;
    }
    return ns;
}

/* As many digits as make a lane's coverage right to 0.01%, where the row has at most MOST_PCT of any lane. */
static int digits_for(double most_pct)
{
    return most_pct > 12 ? 3 : most_pct > 0.35 ? 2 : 1;
}

static void add_spread(Table *table, guint row, const int64_t *ns, const int64_t *lane_ns, Id lanes)
{
    int64_t most = 0;
    double most_pct = 0;

    for (Id lane = 0; lane < lanes; lane++) {
        most = MAX(most, ns[lane]);
        most_pct = fmax(most_pct, percent_of(ns[lane], lane_ns[lane]));
    }
    if (!most)
        return;

    const int digits = digits_for(most_pct);
    const double whole = pow(RADIX, digits) - 1;
    g_autofree char *parts = g_malloc0((size_t)lanes * digits + 1);

    for (Id lane = 0; lane < lanes; lane++) {
        long part = ns[lane] ? MAX(1, lround(whole * (double)ns[lane] / (double)most)) : 0;

        for (int digit = digits - 1; digit >= 0; digit--, part /= RADIX)
            parts[lane * digits + digit] = "0123456789abcdefghijklmnopqrstuvwxyz"[part % RADIX];
    }
    table_add_row(table, (RowShape){0});
    table_set_integer(table, "row", row);
    table_set_integer(table, "most_us", most / 1000);
    table_set_text(table, "parts", parts);
}

/* Returns about how many bytes they take. */
static size_t add_spreads(const RunPage *run, const Id *rows, guint row_count)
{
    const RunModel *model = run->model;
    const Id lanes = run->lanes.count;
    Table *table = page_add_chart(run->page, "chart-spreads", "Time by Lane", SPREAD_COLUMNS);
    g_autofree int64_t *ns = sum_lanes(run, rows, row_count);
    g_autofree int64_t *lane_ns = g_new0(int64_t, lanes);
    size_t bytes = 0;

    for (int i = 0; i < model->totals.threads; i++)
        lane_ns[run->lanes.of_thread[model->thread_order[i]]] +=
            model->threads[model->thread_order[i]].cpu_ns;
    for (guint row = 0; lanes && row < row_count; row++)
        add_spread(table, row, ns + row * lanes, lane_ns, lanes);
    for (guint row = 0; row < table->rows->len; row++)
        bytes += strlen(table_text(table, row, "parts"));
    return bytes;
}

void page_add_code(const RunPage *run)
{
    const guint scale = run->model->totals.threads > MANY_THREADS ? LARGE_SCALE : 1;
    const size_t budget = (size_t)BUDGET * scale;
    Table *loops = page_add_table(run->page, &LOOPS_TABLE, run->model);
    g_autofree Id *rows = cut_table(loops, run->flat);
    const size_t spent = (size_t)loops->rows->len * BYTES_PER_ROW + add_spreads(run, rows, loops->rows->len);

    page_add_listings(run, rows, MAX(budget - MIN(budget, spent), LEAST_LISTINGS));
}

/* The table `function-times`: the time of each function in each thread, and for people how it varies. */
#include "model/run/flat_profile.h"
#include "tables/columns.h"

/* clang-format off */
#define FUNCTION_COLUMNS \
    TEXT_COLUMN("function", "Function", "Function", SHOWN | IS_LABEL, "its readable name"), \
    TEXT_COLUMN("module", "Module", "Module", SHOWN, "the executable or library that holds it"), \
    TEXT_COLUMN("category", "Category", "Category", SHOWN, "the category of most of the function's time")
/* clang-format on */

static const Column COLUMNS[] = {
    FUNCTION_COLUMNS,
    THREAD_COLUMNS(SHOWN),
    REAL_COLUMN("time_s", "Time(s)", "Time", "s", SHOWN, "the thread's CPU time in it, without callees"),
};

static const Column DIGEST_COLUMNS[] = {
    FUNCTION_COLUMNS,
    INTEGER_COLUMN("threads", "Nb Threads", "Threads", SHOWN, "the threads that spent time in it"),
    REAL_COLUMN("min_s", "Min(s)", "Min", "s", SHOWN, "the least time of those threads"),
    REAL_COLUMN("mean_s", "Mean(s)", "Mean", "s", SHOWN, "their mean time"),
    REAL_COLUMN("max_s", "Max(s)", "Max", "s", SHOWN, "their greatest time"),
    TEXT_COLUMN("slowest", "Slowest Thread", "Slowest", SHOWN, "the thread with that time"),
};

static void add_function(Table *table, const FlatProfile *flat, const Hotspot *hotspot)
{
    table_add_row(table, (RowShape){0});
    table_set_text(table, "function", flat_profile_name(flat, hotspot));
    table_set_text(table, "module", flat_profile_module(flat, hotspot));
    table_set_text(table, "category", flat_profile_category(flat, hotspot));
}

static void fill_function_times(Table *table, const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    g_autoptr(Tally) tally = tally_new(flat->hotspot_count);

    for (int i = 0; i < model->totals.threads; i++) {
        flat_profile_tally_thread(flat, model->thread_order[i], tally);
        tally_sort(tally);
        for (guint j = 0; j < tally->ids->len; j++) {
            Id hotspot = tally_id(tally, j);

            if (flat->hotspots[hotspot].loop != NONE)
                continue;
            add_function(table, flat, &flat->hotspots[hotspot]);
            columns_set_thread(table, model, model->thread_order[i]);
            table_set_real(table, "time_s", to_seconds(tally->ns[hotspot]));
        }
    }
}

static void fill_digest(Table *table, const RunModel *model)
{
    const FlatProfile *flat = model->flat;

    for (guint i = 0; i < flat->order->len && flat_profile_nth(flat, i)->cpu_ns > 0; i++) {
        const Hotspot *hotspot = flat_profile_nth(flat, i);

        add_function(table, flat, hotspot);
        table_set_integer(table, "threads", hotspot->seconds.count);
        table_set_real(table, "min_s", hotspot->seconds.min);
        table_set_real(table, "mean_s", hotspot->seconds.mean);
        table_set_real(table, "max_s", hotspot->seconds.max);
        table_take_text(table, "slowest", run_model_thread_name(model, hotspot->seconds.largest));
    }
}

static const TableType FUNCTION_TIMES_DIGEST = {
    .name = "function-times",
    .heading = "Detailed Function Times",
    .columns = COLUMNS_OF(DIGEST_COLUMNS),
    .of_run = fill_digest,
};

const TableType FUNCTION_TIMES_TABLE = {
    .name = "function-times",
    .heading = "Detailed Function Times",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "the time of each function in each thread",
    .digest = &FUNCTION_TIMES_DIGEST,
    .of_run = fill_function_times,
};

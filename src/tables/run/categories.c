/* The tables `categories` and `category-times`: what the run, its nodes, processes and threads spent their
 * time on. The second is in long form, in which each library keeps its name. */
#include <inttypes.h>

#include "model/figures.h"
#include "model/run/rollup.h"
#include "tables/columns.h"

/* clang-format off */
#define ROLLUP_COLUMNS \
    TEXT_COLUMN("level", "Level", "Level", ONLY_DATA, "run, node, process or thread"), \
    TEXT_COLUMN("id", "ID", "ID", SHOWN | IS_LABEL, "the name of the run, node, process or thread"), \
    THREAD_COLUMNS(ONLY_DATA)
/* clang-format on */

static char *process_name(const RunModel *model, Id process)
{
    int64_t rank = model->processes[process].rank, pid = run_process(model->run, process)->pid;

    if (rank == NONE)
        return g_strdup_printf("Process %" PRId64, pid);
    return g_strdup_printf("MPI # %" PRId64 " (PID %" PRId64 ")", rank, pid);
}

static void set_level(Table *table, const RunModel *model, const Rollup *rollup)
{
    static const char *const LEVELS[] = {"run", "node", "process", "thread"};

    table_set_text(table, "level", LEVELS[rollup->level]);
    if (rollup->level == LEVEL_RUN) {
        table_set_text(table, "id", table->run_name);
        return;
    }

    Id process = run_thread(model->run, rollup->thread)->process;
    g_autofree char *name = NULL;

    if (rollup->level == LEVEL_NODE) {
        const char *host = run_host(model->run, run_process(model->run, process)->host)->name;

        name = g_strconcat("Node ", host, NULL);
        table_set_text(table, "host", host);
    } else if (rollup->level == LEVEL_PROCESS) {
        name = process_name(model, process);
        columns_set_process(table, model, process);
    } else {
        name = run_model_thread_name(model, rollup->thread);
        columns_set_thread(table, model, rollup->thread);
    }
    table_set_text(table, "id", name);
}

/* The categories go between the first and the last columns. */
static const Column FIRST_COLUMNS[] = {
    ROLLUP_COLUMNS,
    REAL_COLUMN("time_s", "Time(s)", "Time", "s", SHOWN,
                "a thread's CPU time; above that, the busiest thread's"),
};

static const Column LAST_COLUMNS[] = {
    REAL_COLUMN("cpu_s", "CPU(s)", "CPU", "s", 0, "the CPU time of all its threads"),
    REAL_COLUMN("off_cpu_s", "Off CPU(s)", "Off CPU", "s", 0,
                "the time that its threads slept or waited for a core"),
    REAL_COLUMN("peak_rss_mb", "Peak RSS(MiB)", "RSS", "MiB", 0,
                "a process's peak memory; above that, the largest"),
};

static void append_column(Table *table, const Column *column)
{
    table_insert_column(table, table->columns->len, column);
}

static void append_category(Table *table, Category category, bool is_shown)
{
    const CategoryInfo *info = category_info(category);

    append_column(table, &(Column)REAL_COLUMN(info->key, table_keep(table, "%s(%%)", info->name), info->name,
                                              "%", is_shown ? SHOWN : ONLY_DATA, info->help));
}

/* Returns the column's key. Scripts do not see these columns: their keys must be the same in every run. */
static const char *append_library(Table *table, const char *name)
{
    const char *key = table_keep(table, "library:%s", name);

    append_column(table,
                  &(Column)REAL_COLUMN(key, table_keep(table, "%s (%%)", name), table_keep(table, "%s", name),
                                       "%", SHOWN | NOT_IN_DATA, "the library's own code"));
    return key;
}

/* Returns the key of each category's column. */
static const char **append_categories(Table *table, const RunModel *model)
{
    const char **keys = g_new0(const char *, model->category_count);

    for (Id id = 0; id < model->category_count; id++) {
        const CategoryColumn *category = &model->categories[id];

        if (category->kind == CATEGORY_LIBRARY) {
            keys[id] = append_library(table, category->name);
            continue;
        }
        if (category->kind == CATEGORY_OTHERS)
            append_category(table, CATEGORY_LIBRARY, false);
        append_category(table, category->kind, category->kind != CATEGORY_GPU || category->cpu_ns > 0);
        keys[id] = category_info(category->kind)->key;
    }
    return keys;
}

static void append_waits(Table *table)
{
    for (WaitKind kind = 0; wait_info(kind)->key; kind++) {
        const WaitInfo *info = wait_info(kind);

        append_column(table, &(Column)REAL_COLUMN(info->key, table_keep(table, "%s(s)", info->title),
                                                  info->title, "s", 0, info->help));
    }
}

static void add_row(Table *table, const RunModel *model, const char **keys, const Rollup *rollup)
{
    int64_t libraries_ns = 0;

    table_add_row(table, (RowShape){.depth = (int)rollup->level});
    set_level(table, model, rollup);
    table_set_real(table, "time_s", to_seconds(rollup->busiest_ns));
    table_set_real(table, "cpu_s", to_seconds(rollup->cpu_ns));
    table_set_real(table, "off_cpu_s", to_seconds(rollup->off_cpu_ns));
    for (WaitKind kind = 0; wait_info(kind)->key; kind++)
        table_set_real(table, wait_info(kind)->key, wait_times_seconds(&rollup->waits, kind));
    table_set_real(table, "peak_rss_mb", to_megabytes(rollup->peak_rss_kb));
    for (Id id = 0; id < model->category_count; id++) {
        table_set_real(table, keys[id], percent_of(rollup->category_ns[id], rollup->cpu_ns));
        if (model->categories[id].kind == CATEGORY_LIBRARY)
            libraries_ns += rollup->category_ns[id];
    }
    table_set_real(table, category_info(CATEGORY_LIBRARY)->key, percent_of(libraries_ns, rollup->cpu_ns));
}

static void fill(Table *table, const RunModel *model)
{
    g_autofree const char **keys = append_categories(table, model);
    g_autoptr(GArray) tree = rollup_new(model);

    for (size_t i = 0; i < G_N_ELEMENTS(LAST_COLUMNS); i++)
        append_column(table, &LAST_COLUMNS[i]);
    append_waits(table);
    for (guint i = 0; i < tree->len; i++)
        add_row(table, model, keys, &g_array_index(tree, Rollup, i));
}

const TableType CATEGORIES_TABLE = {
    .name = "categories",
    .heading = "Detailed Application Categorization",
    .columns = COLUMNS_OF(FIRST_COLUMNS),
    .help = "what each node, process and thread spent its time on",
    .branch = "▼",
    .of_run = fill,
};

static const Column TIME_COLUMNS[] = {
    ROLLUP_COLUMNS,
    TEXT_COLUMN("category", "Category", "Category", SHOWN, "a category, or a library that has a column"),
    REAL_COLUMN("cpu_s", "CPU(s)", "CPU", "s", SHOWN, "the CPU time of all its threads in this category"),
};

static void fill_times(Table *table, const RunModel *model)
{
    g_autoptr(GArray) tree = rollup_new(model);

    for (guint i = 0; i < tree->len; i++) {
        const Rollup *rollup = &g_array_index(tree, Rollup, i);

        for (Id category = 0; category < model->category_count; category++) {
            table_add_row(table, (RowShape){.minor = rollup->category_ns[category] == 0});
            set_level(table, model, rollup);
            table_set_text(table, "category", model->categories[category].name);
            table_set_real(table, "cpu_s", to_seconds(rollup->category_ns[category]));
        }
    }
}

const TableType CATEGORY_TIMES_TABLE = {
    .name = "category-times",
    .heading = "Category Times",
    .columns = COLUMNS_OF(TIME_COLUMNS),
    .help = "the same in seconds, with each library apart",
    .of_run = fill_times,
};

/* A run's page: its smaller parts, and the order of them all. */
#include "model/causes/bottlenecks.h"
#include "model/focus/focus.h"
#include "model/words.h"
#include "tables/page/run_parts.h"
#include "tables/screen.h"

static const Column CATEGORY_COLUMNS[] = {
    TEXT_COLUMN("name", "Category", "Category", SHOWN, "a category, or a library that has a column"),
    TEXT_COLUMN("help", "Meaning", "Meaning", SHOWN, "what counts as this category"),
    REAL_COLUMN("cpu_s", "CPU(s)", "CPU", "s", SHOWN, "the CPU time of all threads in this category"),
};

/* A row for each of the model's categories, so that other tables can name one by its id. */
static void add_categories(const RunPage *run)
{
    Table *table = page_add_chart(run->page, "chart-shares", "Categories", CATEGORY_COLUMNS);

    for (Id id = 0; id < run->model->category_count; id++) {
        const CategoryColumn *category = &run->model->categories[id];

        table_add_row(table, (RowShape){0});
        table_set_text(table, "name", category->name);
        table_set_text(table, "help",
                       category->kind == CATEGORY_LIBRARY ? "the library's own code"
                                                          : category_info(category->kind)->help);
        table_set_real(table, "cpu_s", to_seconds(category->cpu_ns));
    }
}

/* The summary: the first screen with longer lists, the machines, and the compilers */

enum { MOST_MACHINES = 4, MOST_COMPILATIONS = 4, MOST_WHAT_IFS = 300 };

static bool same_machine(const Host *a, const Host *b)
{
    return !g_strcmp0(a->cpu_model, b->cpu_model) && a->usable_cores == b->usable_cores;
}

static void add_machine(Table *facts, const Host *host, int others)
{
    g_autoptr(GString) text = g_string_new(host->name);

    if (others)
        g_string_append_printf(text, " and %s like it", words_count(others, "node", "nodes").text);
    if (host->cpu_model)
        g_string_append_printf(text, ", %s", host->cpu_model);
    if (host->usable_cores > 0)
        g_string_append_printf(text, ", %s",
                               words_count(host->usable_cores, "usable core", "usable cores").text);
    page_add_fact(facts, "Machine", text->str);
}

/* A line for each kind of node. */
static void add_machines(Table *facts, const Run *run)
{
    g_autofree bool *is_told = g_new0(bool, run->hosts->len);
    int kinds = 0, untold = 0;

    for (Id first = 0; first < rows_in(run->hosts); first++) {
        int others = 0;

        if (is_told[first])
            continue;
        if (kinds++ >= MOST_MACHINES) {
            untold++;
            continue;
        }
        for (Id id = first + 1; id < rows_in(run->hosts); id++) {
            if (same_machine(run_host(run, first), run_host(run, id))) {
                is_told[id] = true;
                others++;
            }
        }
        add_machine(facts, run_host(run, first), others);
    }
    if (untold)
        page_add_fact(facts, "Machine", words_count(untold, "other node", "other nodes").text);
}

/* Those whose code took most time. The options of libc and the runtimes would pass for the program's. */
static void add_compilers(Table *facts, const FlatProfile *flat)
{
    const Run *run = flat->model->run;
    g_autoptr(Tally) tally = tally_new(rows_in(run->compilations));

    for (Id id = 0; id < rows_in(run->functions); id++)
        if (run_function(run, id)->compilation != NONE && flat_profile_is_users(flat, &flat->hotspots[id]))
            tally_add(tally, run_function(run, id)->compilation, flat->hotspots[id].cpu_ns);
    tally_sort(tally);
    for (guint i = 0; i < MIN(tally->ids->len, MOST_COMPILATIONS); i++) {
        const Id id = tally_id(tally, i);
        g_autofree char *text = g_strdup_printf("%s (%.1f%% of CPU time)", run_compilation(run, id)->options,
                                                percent_of(tally->ns[id], flat->model->totals.cpu_ns));

        page_add_fact(facts, "Compiler", text);
    }
    if (tally->ids->len == 0)
        page_add_fact(facts, "Compiler",
                      "unknown: none of the program's sampled code has debug information (-g)");
}

static void add_summary(const RunPage *run)
{
    g_autoptr(Screen) screen = screen_of_run_for_page(run->model);
    Table *facts = page_add_facts(run->page, &run->model->run->facts);

    add_machines(facts, run->model->run);
    add_compilers(facts, run->flat);
    page_add_screen(run->page, screen);
    page_add_table(run->page, &SUMMARY_TABLE, run->model);
    page_add_table(run->page, &FINDINGS_TABLE, run->model);
    page_add_table(run->page, &EFFICIENCY_TABLE, run->model);
    table_cut(page_add_table(run->page, &WHAT_IFS_TABLE, run->model), MOST_WHAT_IFS);
    page_add_table(run->page, &WARNINGS_TABLE, run->model);
}

/* The roofline, with the loops that have a speed, as far as a plot has room for them */

enum { MOST_LOOPS = 200 };

static void add_roofline(const RunPage *run)
{
    Table *loops = page_add_table(run->page, &ROOFLINE_TABLE, run->model);
    guint placed = 0;

    page_add_table(run->page, &CEILINGS_TABLE, run->model);
    while (placed < loops->rows->len && !table_row(loops, placed)->minor)
        placed++;
    table_cut(loops, MIN(placed, MOST_LOOPS));
    if (placed > MOST_LOOPS)
        loops->legend =
            table_keep(loops, "%s These are the %d hottest of %u loops.", loops->legend, MOST_LOOPS, placed);
}

/* The hottest bottlenecks, with the cycles and accesses of those that were replayed */

enum { MOST_ACCESSES = 2000 };

static void add_bottlenecks(const RunPage *run)
{
    Table *loops = page_add_table(run->page, &BOTTLENECKS_TABLE, run->model);
    Table *cycles = page_add_table(run->page, &CYCLES_TABLE, run->model);

    table_cut(loops, MOST_LOOPS);
    table_cut(page_add_table(run->page, &ACCESSES_TABLE, run->model), MOST_ACCESSES);
    for (guint i = 0; i < loops->rows->len; i++) {
        const Bottleneck *loop = bottlenecks_nth(run->model->bottlenecks, i);
        g_autoptr(Focus) focus =
            loop->captures ? focus_new(run->flat, (Id)(loop->hotspot - run->flat->hotspots)) : NULL;

        if (focus)
            CYCLES_TABLE.of_focus(cycles, focus, FOR_PROGRAMS);
    }
}

Page *page_of_run(const RunModel *model)
{
    const FlatProfile *flat = model->flat;
    RunPage run = {page_new("run", model->run->facts.name), model, flat};

    add_categories(&run);
    page_add_lanes(&run);
    page_add_application(&run);
    page_add_code(&run);
    add_summary(&run);
    add_roofline(&run);
    add_bottlenecks(&run);
    page_add_flames(&run);
    page_add_timeline(&run);
    page_add_topology(&run);
    g_free(run.lanes.of_thread);
    g_free(run.lanes.starts);
    return run.page;
}

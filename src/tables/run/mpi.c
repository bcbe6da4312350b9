/* The table `mpi`: the time in each MPI call by call site and rank, and for people how it varies over the
 * ranks.
 */
#include "model/run/mpi_sites.h"
#include "model/run/names.h"
#include "tables/columns.h"

#define CALL_COLUMN                                       \
    TEXT_COLUMN("call", "Call", "Call", SHOWN | IS_LABEL, \
                "the outermost MPI call; (background) in MPI's own threads")

static const Column COLUMNS[] = {
    CALL_COLUMN,
    TEXT_COLUMN("caller", "Caller", "Caller", SHOWN,
                "the function that made the call, even if it was inlined"),
    TEXT_COLUMN("file", "File", "File", SHOWN | CUT_START, "the source file of the call"),
    INTEGER_COLUMN("line", "Line", "Line", SHOWN, "the source line of the call"),
    PROCESS_COLUMNS(SHOWN),
    REAL_COLUMN("time_s", "Time(s)", "Time", "s", SHOWN, "the CPU time of the rank's threads in the call"),
};

static const Column DIGEST_COLUMNS[] = {
    CALL_COLUMN,
    REAL_COLUMN("time_s", "Time(s)", "Time", "s", SHOWN, "the CPU time of all ranks in the call"),
    REAL_COLUMN("time_pct", "Coverage (%)", "Share", "%", SHOWN, "its share of all CPU time"),
    INTEGER_COLUMN("ranks", "Nb Ranks", "Ranks", SHOWN, "the ranks that spent time in it"),
    REAL_COLUMN("min_s", "Min(s)", "Min", "s", SHOWN, "the least time of any rank"),
    REAL_COLUMN("mean_s", "Mean(s)", "Mean", "s", SHOWN, "the mean time of all ranks"),
    REAL_COLUMN("max_s", "Max(s)", "Max", "s", SHOWN, "the greatest time of any rank"),
    INTEGER_COLUMN("slowest_rank", "Slowest Rank", "Max rank", SHOWN, "the rank with that time"),
    TEXT_COLUMN("top_site", "Top Call Site", "Mostly from", ONLY_DATA, "the site whose calls took longest"),
};

/* The terminal shows this many sites of a call. */
enum { MAIN_SITES = 3 };

static const MpiSite *site_of(const MpiSites *sites, Id id)
{
    return &g_array_index(sites->sites, MpiSite, id);
}

/* "heat.c:42 in exchange". The line is first, since a long text loses its end. NULL without a caller. */
static const char *describe_site(Table *table, const RunModel *model, const MpiSite *site)
{
    g_autofree char *place = site_place(model->run, site->source);
    const char *caller = mpi_site_caller(model->run, site);

    return place && caller ? table_keep(table, "%s in %s", place, caller) : caller;
}

/* Tallies by site the process whose threads begin at *POSITION in the model's order, and moves past them.
 * Returns the process, or NONE after the last. */
static Id tally_next_process(const RunModel *model, const MpiSites *sites, int *position, Tally *tally)
{
    Id process = NONE;

    tally_reset(tally);
    for (; *position < model->totals.threads; ++*position) {
        Id thread = model->thread_order[*position];

        if (process != NONE && process != run_thread(model->run, thread)->process)
            break;
        process = run_thread(model->run, thread)->process;
        for (Id row = model->threads[thread].first_time; row < model->threads[thread].end_time; row++) {
            const StackTime *time = run_stack_time(model->run, row);

            if (sites->of_stack[time->stack] != NONE)
                tally_add(tally, sites->of_stack[time->stack], time->user_ns + time->kernel_ns);
        }
    }
    return process;
}

static void fill_mpi(Table *table, const RunModel *model)
{
    g_autoptr(MpiSites) sites = mpi_sites_new(model);
    g_autoptr(Tally) tally = tally_new(rows_in(sites->sites));
    int position = 0;

    for (Id process; (process = tally_next_process(model, sites, &position, tally)) != NONE;) {
        tally_sort(tally);
        for (guint i = 0; i < tally->ids->len; i++) {
            const MpiSite *site = site_of(sites, tally_id(tally, i));

            table_add_row(table, (RowShape){0});
            table_set_text(table, "call", sites->calls->pdata[site->call]);
            table_set_text(table, "caller", mpi_site_caller(model->run, site));
            table_set_text(table, "file", site_path(model->run, site->source));
            if (site->source != NONE && run_site(model->run, site->source)->line > 0)
                table_set_integer(table, "line", run_site(model->run, site->source)->line);
            columns_set_process(table, model, process);
            table_set_real(table, "time_s", to_seconds(tally->ns[tally_id(tally, i)]));
        }
    }
}

/* The times of all calls, or of all sites. */
typedef struct {
    Tally *totals;
    Spread *seconds; /* by id, over the processes that spent time there */
} Times;

static Times times_new(guint count)
{
    return (Times){tally_new((Id)count), g_new0(Spread, count)};
}

static void times_clear(Times *times)
{
    tally_free(times->totals);
    g_free(times->seconds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Times, times_clear)

static void times_add(Times *times, Id process, const Tally *tally)
{
    for (guint i = 0; i < tally->ids->len; i++) {
        Id id = tally_id(tally, i);

        spread_add(&times->seconds[id], process, to_seconds(tally->ns[id]));
        tally_add(times->totals, id, tally->ns[id]);
    }
}

static void measure(const RunModel *model, const MpiSites *sites, Times *call_times, Times *site_times)
{
    g_autoptr(Tally) by_site = tally_new(rows_in(sites->sites));
    g_autoptr(Tally) by_call = tally_new((Id)sites->calls->len);
    int position = 0;

    for (Id process; (process = tally_next_process(model, sites, &position, by_site)) != NONE;) {
        tally_reset(by_call);
        for (guint i = 0; i < by_site->ids->len; i++)
            tally_add(by_call, site_of(sites, tally_id(by_site, i))->call, by_site->ns[tally_id(by_site, i)]);
        times_add(site_times, process, by_site);
        times_add(call_times, process, by_call);
    }
    tally_sort(call_times->totals);
    tally_sort(site_times->totals);
}

static void set_times(Table *table, const RunModel *model, const Times *times, Id id)
{
    const Spread *seconds = &times->seconds[id];
    const int64_t ns = times->totals->ns[id];
    /* The rank that never waits is the one that the others wait for: it belongs in the minimum. */
    const int ranks = MAX(model->totals.ranks, seconds->count);

    table_set_real(table, "time_s", to_seconds(ns));
    table_set_real(table, "time_pct", percent_of(ns, model->totals.cpu_ns));
    table_set_integer(table, "ranks", seconds->count);
    table_set_real(table, "min_s", seconds->count < ranks ? 0 : seconds->min);
    table_set_real(table, "mean_s", to_seconds(ns) / ranks);
    table_set_real(table, "max_s", seconds->max);
    table_set_integer(table, "slowest_rank", model->processes[seconds->largest].rank);
}

/* Adds the sites of CALL beneath its row, which is the last. */
static void add_sites(Table *table, const RunModel *model, const MpiSites *sites, const Times *times, Id call)
{
    int count = 0;

    for (guint i = 0; i < times->totals->ids->len; i++) {
        const Id id = tally_id(times->totals, i);
        const char *text =
            site_of(sites, id)->call == call ? describe_site(table, model, site_of(sites, id)) : NULL;

        if (!text)
            continue;
        if (count == 0)
            table_set_text(table, "top_site", text);
        table_add_row(table, (RowShape){.depth = 1, .minor = ++count > MAIN_SITES});
        table_set_text(table, "call", text);
        set_times(table, model, times, id);
    }
}

static void fill_digest(Table *table, const RunModel *model)
{
    g_autoptr(MpiSites) sites = mpi_sites_new(model);
    g_auto(Times) call_times = times_new(sites->calls->len);
    g_auto(Times) site_times = times_new(sites->sites->len);

    measure(model, sites, &call_times, &site_times);
    for (guint i = 0; i < call_times.totals->ids->len; i++) {
        const Id call = tally_id(call_times.totals, i);

        table_add_row(table, (RowShape){0});
        table_set_text(table, "call", sites->calls->pdata[call]);
        set_times(table, model, &call_times, call);
        add_sites(table, model, sites, &site_times, call);
    }
}

static const TableType MPI_DIGEST = {
    .name = "mpi",
    .heading = "MPI Calls",
    .columns = COLUMNS_OF(DIGEST_COLUMNS),
    .branch = "►",
    .of_run = fill_digest,
};

const TableType MPI_TABLE = {
    .name = "mpi",
    .heading = "MPI Calls",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "the time in each MPI call, by call site and rank",
    .digest = &MPI_DIGEST,
    .of_run = fill_mpi,
};

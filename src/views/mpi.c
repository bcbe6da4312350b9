/* The table `mpi`: the time in each MPI call by caller and rank, and for people how it varies over the ranks.
 */
#include "views/columns.h"
#include "views/figures.h"
#include "views/mpi_sites.h"
#include "views/run_tables.h"

#define CALL_COLUMN                                       \
    TEXT_COLUMN("call", "Call", "Call", SHOWN | IS_LABEL, \
                "the outermost MPI call; (background) in MPI's own threads")

static const Column COLUMNS[] = {
    CALL_COLUMN,
    TEXT_COLUMN("caller", "Caller", "Caller", SHOWN, "the function that made the call"),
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
    TEXT_COLUMN("top_caller", "Top Caller", "Mostly from", SHOWN, "the function whose calls took longest"),
};

static Table *new_table(const RunView *view, const Column *columns, size_t count)
{
    return columns_new_table(view, "mpi", "MPI Calls", columns, count);
}

static const MpiSite *site_of(const MpiSites *sites, Id id)
{
    return &g_array_index(sites->sites, MpiSite, id);
}

static const char *caller_name(const RunView *view, const MpiSite *site)
{
    return site->caller == NONE ? NULL : run_function(view->run, site->caller)->name;
}

/* Tallies by site the process whose threads begin at *PLACE in the view's order, and moves past them. Returns
 * the process, or NONE after the last. */
static Id tally_next_process(const RunView *view, const MpiSites *sites, int *place, Tally *tally)
{
    Id process = NONE;

    tally_reset(tally);
    for (; *place < view->totals.threads; ++*place) {
        Id thread = view->thread_order[*place];

        if (process != NONE && process != run_thread(view->run, thread)->process)
            break;
        process = run_thread(view->run, thread)->process;
        for (Id row = view->threads[thread].first_time; row < view->threads[thread].end_time; row++) {
            const StackTime *time = run_stack_time(view->run, row);

            if (sites->of_stack[time->stack] != NONE)
                tally_add(tally, sites->of_stack[time->stack], time->user_ns + time->kernel_ns);
        }
    }
    return process;
}

Table *mpi_table(const RunView *view)
{
    Table *table = new_table(view, COLUMNS, G_N_ELEMENTS(COLUMNS));
    g_autoptr(MpiSites) sites = mpi_sites_new(view);
    g_autoptr(Tally) tally = tally_new(rows_in(sites->sites));
    int place = 0;

    for (Id process; (process = tally_next_process(view, sites, &place, tally)) != NONE;) {
        tally_sort(tally);
        for (guint i = 0; i < tally->ids->len; i++) {
            const MpiSite *site = site_of(sites, tally_id(tally, i));

            table_add_row(table, (RowShape){0});
            table_set_text(table, "call", sites->calls->pdata[site->call]);
            table_set_text(table, "caller", caller_name(view, site));
            columns_set_process(table, view, process);
            table_set_real(table, "time_s", to_seconds(tally->ns[tally_id(tally, i)]));
        }
    }
    return table;
}

typedef struct {
    Spread seconds; /* over the processes that made the call */
    Id top_site;
    int64_t top_site_ns;
} CallTimes;

/* Returns the times by call, and adds their sums to TOTALS. */
static CallTimes *measure_calls(const RunView *view, const MpiSites *sites, Tally *totals)
{
    CallTimes *calls = g_new0(CallTimes, sites->calls->len);
    g_autofree int64_t *site_ns = g_new0(int64_t, sites->sites->len);
    g_autoptr(Tally) by_site = tally_new(rows_in(sites->sites));
    g_autoptr(Tally) by_call = tally_new((Id)sites->calls->len);
    int place = 0;

    for (Id process; (process = tally_next_process(view, sites, &place, by_site)) != NONE;) {
        tally_reset(by_call);
        for (guint i = 0; i < by_site->ids->len; i++) {
            Id site = tally_id(by_site, i), call = site_of(sites, site)->call;

            tally_add(by_call, call, by_site->ns[site]);
            site_ns[site] += by_site->ns[site];
            if (site_ns[site] > calls[call].top_site_ns) {
                calls[call].top_site = site;
                calls[call].top_site_ns = site_ns[site];
            }
        }
        for (guint i = 0; i < by_call->ids->len; i++) {
            Id call = tally_id(by_call, i);

            spread_add(&calls[call].seconds, process, to_seconds(by_call->ns[call]));
            tally_add(totals, call, by_call->ns[call]);
        }
    }
    return calls;
}

Table *mpi_digest(const RunView *view)
{
    Table *table = new_table(view, DIGEST_COLUMNS, G_N_ELEMENTS(DIGEST_COLUMNS));
    g_autoptr(MpiSites) sites = mpi_sites_new(view);
    g_autoptr(Tally) totals = tally_new((Id)sites->calls->len);
    g_autofree CallTimes *calls = measure_calls(view, sites, totals);

    tally_sort(totals);
    for (guint i = 0; i < totals->ids->len; i++) {
        Id call = tally_id(totals, i);
        const Spread *seconds = &calls[call].seconds;
        /* The rank that never waits is the one that the others wait for: it belongs in the minimum. */
        int ranks = MAX(view->totals.ranks, seconds->count);

        table_add_row(table, (RowShape){0});
        table_set_text(table, "call", sites->calls->pdata[call]);
        table_set_real(table, "time_s", to_seconds(totals->ns[call]));
        table_set_real(table, "time_pct", percent_of(totals->ns[call], view->totals.cpu_ns));
        table_set_integer(table, "ranks", seconds->count);
        table_set_real(table, "min_s", seconds->count < ranks ? 0 : seconds->min);
        table_set_real(table, "mean_s", to_seconds(totals->ns[call]) / ranks);
        table_set_real(table, "max_s", seconds->max);
        table_set_integer(table, "slowest_rank", view->processes[seconds->largest].rank);
        table_set_text(table, "top_caller", caller_name(view, site_of(sites, calls[call].top_site)));
    }
    return table;
}

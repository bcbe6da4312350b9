/* The table `loops`: the functions of a run, by the share of its time that they take. */
#include <inttypes.h>

#include "views/columns.h"
#include "views/coverage.h"
#include "views/run_tables.h"

static const Column COLUMNS[] = {
    TEXT_COLUMN("kind", "Kind", "Kind", ONLY_DATA, "function or loop"),
    INTEGER_COLUMN("depth", "Depth", "Depth", ONLY_DATA,
                   "0 for a function, 1 for its outermost loops, and so on"),
    TEXT_COLUMN("id", "ID", "ID", ONLY_DATA,
                "module+0xADDRESS of its entry or header, the same in every run"),
    TEXT_COLUMN("parent_id", "Parent", "Parent", ONLY_DATA, "the id of the function or loop around it"),
    TEXT_COLUMN("name", "Name", "Name", SHOWN | IS_LABEL,
                "its readable name; module+0xADDRESS without a symbol"),
    TEXT_COLUMN("function", "Function", "Function", ONLY_DATA, "the readable name of the enclosing function"),
    TEXT_COLUMN("symbol", "Symbol", "Symbol", ONLY_DATA, "the raw symbol of the enclosing function"),
    TEXT_COLUMN("module", "Module", "Module", SHOWN, "the executable or library that holds it"),
    TEXT_COLUMN("file", "File", "File", ONLY_DATA, "its source file"),
    INTEGER_COLUMN("first_line", "First Line", "First", ONLY_DATA, "its first source line"),
    INTEGER_COLUMN("last_line", "Last Line", "Last", ONLY_DATA, "its last source line"),
    TEXT_COLUMN("address", "Address", "Address", ONLY_DATA, "of its entry or header in the module's file"),
    REAL_COLUMN("exclusive_pct", "Exclusive Coverage {run} (%)", "Excl", "%", IN_MARKDOWN,
                "its share of all CPU time, without nested loops"),
    REAL_COLUMN("inclusive_pct", "Inclusive Coverage {run} (%)", "Share", "%", SHOWN,
                "its share of all CPU time, with nested loops but without callees"),
    REAL_COLUMN("error_pct", "Error {run} (%)", "±", "%", IN_TEXT,
                "half the 95% Wilson interval of inclusive_pct"),
    REAL_COLUMN("with_callees_pct", "Coverage With Callees {run} (%)", "+Callees", "%", IN_TEXT,
                "its share with all that it calls; recursion counts once"),
    REAL_COLUMN("max_exclusive_s", "Max Exclusive Time Over Threads {run} (s)", "Max excl", "s", IN_MARKDOWN,
                "the most exclusive time that one thread spent in it"),
    REAL_COLUMN("max_inclusive_s", "Max Inclusive Time Over Threads {run} (s)", "Max", "s", SHOWN,
                "the most inclusive time that one thread spent in it"),
    REAL_COLUMN("wall_exclusive_s", "Exclusive Time w.r.t. Wall Time {run} (s)", "Wall excl", "s",
                IN_MARKDOWN, "its exclusive share of the busiest thread's CPU time"),
    REAL_COLUMN("wall_inclusive_s", "Inclusive Time w.r.t. Wall Time {run} (s)", "Wall", "s", IN_MARKDOWN,
                "its inclusive share of the busiest thread's CPU time"),
    INTEGER_COLUMN("threads", "Nb Threads {run}", "Threads", SHOWN, "the threads that spent time in it"),
    REAL_COLUMN("deviation_pct", "Deviation (coverage) {run}", "Dev", "%", IN_MARKDOWN,
                "the standard deviation of its share of each of those threads' time"),
    REAL_COLUMN("deviation_s", "Deviation (walltime) {run}", "Dev time", "s", IN_MARKDOWN,
                "the standard deviation of its time in those threads"),
    TEXT_COLUMN("categories", "Categories {run}", "Categories", IN_MARKDOWN, "a function's time by category"),
    REAL_COLUMN("gflops", "GFLOPS {run}", "GFLOPS", NULL, SHOWN,
                "billions of floating-point operations a second"),
    TEXT_COLUMN("compilation_options", "Compilation Options", "Options", IN_MARKDOWN,
                "the compiler and its options, as the debug information has them"),
    INTEGER_COLUMN("samples", "Samples {run}", "Samples", 0, "the samples taken in it"),
    REAL_COLUMN("kernel_pct", "Kernel {run} (%)", "Kernel", "%", 0, "the kernel's share of its time"),
    INTEGER_COLUMN("flops", "Exclusive FLOPs {run}", "FLOPs excl", 0,
                   "its floating-point operations in all threads, without nested loops"),
    INTEGER_COLUMN("inclusive_flops", "Inclusive FLOPs {run}", "FLOPs", 0, "the same with nested loops"),
    REAL_COLUMN("vectorized_pct", "Vectorized {run} (%)", "Vector", "%", 0,
                "the share of its FLOPs in vector instructions"),
    REAL_COLUMN("trips", "Trips {run}", "Trips", NULL, 0, "a loop's mean iterations for each entry"),
    INTEGER_COLUMN("iterations", "Iterations {run}", "Iterations", 0, "all the iterations of a loop"),
    INTEGER_COLUMN("bytes", "Bytes {run}", "Bytes", 0, "the bytes that its instructions load and store"),
};

static void set_identity(Table *table, const Coverage *coverage, const Region *region)
{
    const char *name = coverage_name(coverage, region), *module = coverage_module(coverage, region);

    table_set_text(table, "kind", "function");
    table_set_integer(table, "depth", 0);
    table_set_text(table, "name", name);
    table_set_text(table, "function", name);
    if (region->function == NONE) {
        table_set_text(table, "id", name);
        return;
    }

    const Function *function = run_function(coverage->view->run, region->function);
    g_autofree char *address = g_strdup_printf("0x%" PRIx64, (uint64_t)function->address);
    g_autofree char *id = g_strconcat(module, "+", address, NULL);

    table_set_text(table, "id", id);
    table_set_text(table, "symbol", function->symbol);
    table_set_text(table, "module", module);
    table_set_text(table, "address", address);
}

static void set_times(Table *table, const RunTotals *totals, const Region *region)
{
    double share = percent_of(region->cpu_ns, totals->cpu_ns);
    double wall_s = share / 100 * to_seconds(totals->busiest_ns);

    table_set_real(table, "exclusive_pct", share);
    table_set_real(table, "inclusive_pct", share);
    table_set_real(table, "with_callees_pct", percent_of(region->with_callees_ns, totals->cpu_ns));
    table_set_real(table, "max_exclusive_s", region->seconds.max);
    table_set_real(table, "max_inclusive_s", region->seconds.max);
    table_set_real(table, "wall_exclusive_s", wall_s);
    table_set_real(table, "wall_inclusive_s", wall_s);
    table_set_integer(table, "threads", region->seconds.count);
    table_set_real(table, "deviation_pct", spread_deviation(&region->percent));
    table_set_real(table, "deviation_s", spread_deviation(&region->seconds));
    table_set_integer(table, "samples", region->samples);
    if (region->function == NONE)
        return;
    table_set_real(table, "error_pct", wilson_error_pct(region->samples, totals->samples));
    table_set_real(table, "kernel_pct", percent_of(region->kernel_ns, region->cpu_ns));
}

/* "Binary (%): 97.50, System (%): 2.50" */
static void set_categories(Table *table, const RunView *view, const Region *region)
{
    g_autoptr(Tally) shares = tally_new(view->share_count);
    g_autoptr(GString) text = g_string_new(NULL);

    for (Id share = 0; share < view->share_count; share++)
        tally_add(shares, share, region->share_ns[share]);
    tally_sort(shares);
    for (guint i = 0; i < shares->ids->len; i++) {
        Id share = tally_id(shares, i);

        g_string_append_printf(text, "%s%s (%%): %.2f", i ? ", " : "", view->shares[share].name,
                               percent_of(shares->ns[share], region->cpu_ns));
    }
    table_set_text(table, "categories", text->str);
}

Table *loops_table(const RunView *view)
{
    Table *table = columns_new_table(view, "loops", "Functions and Loops", COLUMNS, G_N_ELEMENTS(COLUMNS));
    g_autoptr(Coverage) coverage = coverage_new(view);

    table->branch = "►";
    for (guint i = 0; i < coverage->order->len; i++) {
        const Region *region = coverage_nth(coverage, i);

        table_add_row(table, (RowShape){.minor = region->cpu_ns == 0});
        set_identity(table, coverage, region);
        set_times(table, &view->totals, region);
        if (region->share_ns)
            set_categories(table, view, region);
    }
    return table;
}

/* The table `efficiency`: a tree in which each figure is the product of those beneath it. The table `summary`
 * has the same figures under the same names. */
#include <stddef.h>

#include "model/efficiency/efficiency.h"
#include "model/figures.h"
#include "model/run/computing.h"
#include "tables/columns.h"
#include "tables/common_tables.h"
#include "tables/run/run_tables.h"

/* No leaf above this is worth a mark. */
static const double GOOD_ENOUGH = 0.95;

/* A run with only MPI or only OpenMP would repeat its overall figures in the rows of that level. */
typedef enum { OVERALL, OF_LEVEL, SPEEDUP } Scope;

typedef struct {
    const char *key, *name;
    size_t offset; /* in Efficiency */
    Scope scope;
    int depth;
    const char *meaning;
    const char *loss; /* what a low figure says, where it can be a leaf */
} Metric;

#define AT(member) offsetof(Efficiency, member)

static const Metric METRICS[] = {
    {"parallel_efficiency_pct", "Parallel efficiency", AT(all.parallel), OVERALL, 0,
     "mean useful time / elapsed time"},
    {"load_balance_pct", "Load balance", AT(all.load_balance), OVERALL, 1, "mean / max useful time",
     "some ranks or threads have more work than others. `--table findings` says where"},
    {"mpi_load_balance_pct", "MPI load balance", AT(mpi.load_balance), OF_LEVEL, 2,
     "mean / max time outside MPI", "some ranks have more work than others. `--table findings` says where"},
    {"omp_load_balance_pct", "OpenMP load balance", AT(omp.load_balance), OF_LEVEL, 2, "load balance / MPI's",
     "threads idle in serial code, or have uneven shares of a region. `--table findings` says where"},
    {"communication_efficiency_pct", "Communication", AT(all.communication), OVERALL, 1,
     "max useful time / elapsed time",
     "even the busiest thread spends time in MPI or a threading runtime. See `--table categories`"},
    {"mpi_communication_efficiency_pct", "MPI communication", AT(mpi.communication), OF_LEVEL, 2,
     "max time outside MPI / elapsed time",
     "even the busiest rank spends time in MPI. `--table mpi` has the calls"},
    {"omp_communication_efficiency_pct", "OpenMP communication", AT(omp.communication), OF_LEVEL, 2,
     "communication efficiency / MPI's",
     "even the busiest thread spends time in OpenMP's barriers, locks or scheduling"},
    {"mpi_parallel_efficiency_pct", "MPI in all", AT(mpi.parallel), OF_LEVEL, 0,
     "mean time outside MPI / elapsed time"},
    {"omp_parallel_efficiency_pct", "OpenMP in all", AT(omp.parallel), OF_LEVEL, 0,
     "parallel efficiency / MPI's"},
    {"speedup_perfect_runtimes", "Perfect runtimes", AT(perfect_runtimes), SPEEDUP, 0,
     "if MPI and threads cost nothing"},
    {"speedup_perfect_balance", "Perfect balance too", AT(perfect_balance), SPEEDUP, 0,
     "if work were evenly spread too"},
};

static const Column COLUMNS[] = {
    {"efficiency_pct", "Efficiency(%)", "Efficiency", "%",
     "100 is perfect; the product of the rows beneath it", COLUMN_REAL, 1, SHOWN | HAS_GAUGE | BLANK_IF_NONE},
    TEXT_COLUMN("name", "Figure", "Figure", SHOWN | IS_LABEL, "what people call it"),
    TEXT_COLUMN("metric", "Metric", "Metric", 0, "its name in the table summary, which never changes"),
    INTEGER_COLUMN("depth", "Depth", "Depth", ONLY_DATA, "in the tree; 0 for a root"),
    REAL_COLUMN("speedup", "Speedup", "Speedup", "x", SHOWN | BLANK_IF_NONE,
                "of the two perfect runs, which have no efficiency"),
    {"worst", "Worst", "Worst", NULL, "it is the lowest leaf of the tree, and under 95%", COLUMN_BOOLEAN, 0,
     ONLY_DATA},
    TEXT_COLUMN("mark", "Loss", "Loss", SHOWN | NOT_IN_DATA | BLANK_IF_NONE, "worst, for people"),
    TEXT_COLUMN("meaning", "Meaning", "Meaning", SHOWN | IF_ROOM, "what the figure is"),
};

static double value_of(const Efficiency *efficiency, const Metric *metric)
{
    return *(const double *)((const char *)efficiency + metric->offset);
}

static bool is_hybrid(const Efficiency *efficiency)
{
    return isfinite(efficiency->mpi.parallel) && isfinite(efficiency->omp.parallel);
}

/* NULL if all leaves are good enough. */
static const Metric *worst_leaf(const Efficiency *efficiency)
{
    const int leaf_depth = is_hybrid(efficiency) ? 2 : 1;
    const Metric *worst = NULL;

    for (const Metric *metric = METRICS; metric < METRICS + G_N_ELEMENTS(METRICS); metric++)
        if (metric->depth == leaf_depth &&
            value_of(efficiency, metric) < (worst ? value_of(efficiency, worst) : GOOD_ENOUGH))
            worst = metric;
    return worst;
}

/* The times are CPU times, so the figures that divide by the elapsed time also hold what was spent off it. */
static bool is_lost_off_cpu(const RunModel *model, const Efficiency *efficiency, const Metric *leaf)
{
    const double off_cpu =
        1 - ratio_of((double)computing_largest(model).cpu_ns, (double)model->totals.undisturbed_ns);

    return (leaf->offset == AT(all.communication) || leaf->offset == AT(mpi.communication)) &&
           2 * off_cpu > 1 - value_of(efficiency, leaf);
}

static const char *verdict(Table *table, const RunModel *model, const Efficiency *efficiency,
                           const Metric *worst)
{
    if (!isfinite(efficiency->all.load_balance))
        return "No thread of this run did any work that was measured.";
    if (!worst)
        return model->totals.computing_threads > 1
                   ? "No factor loses more than 5%."
                   : "Only one thread computed at a time, and it seldom waited.";
    return table_keep(
        table, "%s loses most: %s.", worst->name,
        is_lost_off_cpu(model, efficiency, worst)
            ? "even the busiest thread is off the CPU, blocked or without a core. See `--table waits`"
            : worst->loss);
}

Table *efficiency_table(const RunModel *model)
{
    const Efficiency efficiency = efficiency_of_run(model);
    const Metric *worst = worst_leaf(&efficiency);
    Table *table = columns_new_table(model, "efficiency", "Efficiency", COLUMNS, G_N_ELEMENTS(COLUMNS));

    for (const Metric *metric = METRICS; metric < METRICS + G_N_ELEMENTS(METRICS); metric++) {
        const double value = value_of(&efficiency, metric);

        if (!isfinite(value) || (metric->scope == OF_LEVEL && !is_hybrid(&efficiency)))
            continue;
        table_add_row(table, (RowShape){.depth = metric->depth});
        table_lend_text(table, "name", metric->name);
        table_lend_text(table, "metric", metric->key);
        table_set_integer(table, "depth", metric->depth);
        if (metric->scope == SPEEDUP)
            table_set_real(table, "speedup", value);
        else
            table_set_real(table, "efficiency_pct", 100 * value);
        table_set_boolean(table, "worst", metric == worst);
        table_lend_text(table, "mark", metric == worst ? "largest" : NULL);
        table_lend_text(table, "meaning", metric->meaning);
    }
    table->branch = "▼";
    table->is_listing = true;
    table->note = verdict(table, model, &efficiency, worst);
    return table;
}

void efficiency_summarize(Table *summary, const RunModel *model)
{
    const Efficiency efficiency = efficiency_of_run(model);

    for (const Metric *metric = METRICS; metric < METRICS + G_N_ELEMENTS(METRICS); metric++) {
        const bool is_speedup = metric->scope == SPEEDUP;

        summary_add(summary, metric->key, (is_speedup ? 1 : 100) * value_of(&efficiency, metric),
                    is_speedup ? "x" : "%", metric->meaning);
    }
}

/* The tables of a run, by name. Each is made in a file of its own; the caller frees it. */
#pragma once

#include "model/run/run_model.h"
#include "tables/table_kind.h"

DEFINE_TABLE_KIND(RunTable, run_table, RunModel)

/* All of them, in the order of a report. The last has no name. */
extern const RunTable RUN_TABLES[];

Table *summary_table(const RunModel *model);
Table *warnings_table(const RunModel *model);
Table *findings_table(const RunModel *model);
Table *efficiency_table(const RunModel *model);
Table *what_ifs_table(const RunModel *model);
Table *categories_table(const RunModel *model);
Table *category_times_table(const RunModel *model);
Table *function_times_table(const RunModel *model);
Table *flops_table(const RunModel *model);
Table *not_counted_table(const RunModel *model);
Table *roofline_table(const RunModel *model);
Table *ceilings_table(const RunModel *model);
Table *function_profile_table(const RunModel *model);
Table *loop_profile_table(const RunModel *model);
Table *libraries_table(const RunModel *model);
Table *waits_table(const RunModel *model);
Table *regions_table(const RunModel *model);
Table *mpi_table(const RunModel *model);

/* Functions by inclusive coverage, largest first, each with its loops. The time without samples is a row
 * named "(unsampled)". */
Table *loops_table(const RunModel *model);

/* The same rows and keys without times, for a Run that has no threads: every function that GLOB matches (see
 * names.h), or with NULL every one, in the order of their ids. */
Table *loops_listing(const RunModel *model, const char *glob);

/* A row a function, largest first: function, module, category, threads, min_s, mean_s, max_s, slowest. */
Table *function_times_digest(const RunModel *model);

/* A row a call, largest first, with its call sites beneath it: call, time_s, time_pct, ranks, min_s, mean_s,
 * max_s, slowest_rank, top_site. */
Table *mpi_digest(const RunModel *model);

/* The first rows of the table `what-ifs`. Its note still speaks of all loops. */
Table *what_ifs_top_table(const RunModel *model, guint most_rows);

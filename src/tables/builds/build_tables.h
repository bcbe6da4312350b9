/* The tables of a build, by name. The caller frees each, and before the build, whose texts they borrow. */
#pragma once

#include "model/builds/build_model.h"
#include "tables/table_kind.h"

DEFINE_TABLE_KIND(BuildTable, build_table, BuildModel)

/* All of them, in the order of a report. The last has no name. */
extern const BuildTable BUILD_TABLES[];

Table *components_table(const BuildModel *model);

/* In the order in which they started; the digest has the slowest first. */
Table *jobs_table(const BuildModel *model);
Table *jobs_digest(const BuildModel *model);

/* Why each job went to its component. The digest has them by component, those of no component first. */
Table *explain_table(const BuildModel *model);
Table *explain_digest(const BuildModel *model);

Table *build_summary_table(const BuildModel *model);
Table *build_warnings_table(const BuildModel *model);
Table *slowest_table(const BuildModel *model);
Table *largest_table(const BuildModel *model);
Table *alone_table(const BuildModel *model);
Table *critical_path_table(const BuildModel *model);
Table *timeline_table(const BuildModel *model);

/* The table `timeline` under another name, and as fine as a chart needs it. */
Table *sliced_timeline_table(const BuildModel *model, const char *name, guint most_slices);

/* clang-format off */
#define JOB_NAME_COLUMNS \
    TEXT_COLUMN("name", "Job", "Job", SHOWN | IS_LABEL | CUT_START, \
                "a compile's source, else the job's output, else its command"), \
    TEXT_COLUMN("component", "Component", "Component", SHOWN | IF_ROOM, "that the job belongs to")
/* clang-format on */

/* Appends a row, and fills its JOB_NAME_COLUMNS. */
void job_add_row(Table *table, const BuildModel *model, Id job);

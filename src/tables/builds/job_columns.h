/* The columns with which the tables that single out jobs begin. */
#pragma once

#include "model/builds/job_figures.h"
#include "tables/columns.h"

/* clang-format off */
#define JOB_NAME_COLUMNS \
    TEXT_COLUMN("name", "Job", "Job", SHOWN | IS_LABEL | CUT_START, \
                "a compile's source, else the job's output, else its command"), \
    TEXT_COLUMN("component", "Component", "Component", SHOWN | IF_ROOM, "that the job belongs to")
/* clang-format on */

/* Appends a row, and fills its JOB_NAME_COLUMNS. */
static inline void job_add_row(Table *table, const BuildModel *model, Id job)
{
    table_add_row(table, (RowShape){0});
    table_set_text(table, "name", job_name(model->build, job));
    table_set_text(table, "component", model->components[model->job_components[job]]);
}

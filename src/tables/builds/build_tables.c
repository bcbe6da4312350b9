#include "tables/builds/build_tables.h"

#include "model/builds/job_figures.h"

const BuildTable BUILD_TABLES[] = {
    {"components", "the time, concurrency and memory of each component", components_table},
    {"summary", "the size of the build, its use of the cores, and the -j that fits in memory",
     build_summary_table},
    {"warnings", "failed and killed jobs, and what makes the figures less certain", build_warnings_table},
    {"slowest", "the 100 jobs that took longest", slowest_table},
    {"largest", "the jobs that took most memory, and the -j that they leave room for", largest_table},
    {"alone", "the 100 longest stretches in which one job ran while cores idled", alone_table},
    {"critical-path", "the longest chain of jobs that each waited for the one before", critical_path_table},
    {"timeline", "concurrency and memory over time", timeline_table},
    {"jobs", "every compile, link and other step", jobs_table, jobs_digest},
    {"explain", "why each job went to its component", explain_table, explain_digest},
    {NULL},
};

void job_add_row(Table *table, const BuildModel *model, Id job)
{
    table_add_row(table, (RowShape){0});
    table_set_text(table, "name", job_name(model->build, job));
    table_set_text(table, "component", model->components[model->job_components[job]]);
}

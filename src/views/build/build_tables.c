#include "views/build/build_tables.h"

const BuildTable BUILD_TABLES[] = {
    {"components", "the time, concurrency and memory of each component", components_table},
    {"jobs", "every compile, link and other step", jobs_table, jobs_digest},
    {"explain", "why each job went to its component", explain_table, explain_digest},
    {NULL},
};

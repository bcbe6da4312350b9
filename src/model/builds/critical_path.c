/* The critical path, and its table. A prerequisite has a smaller id than its job, so one pass finds it. */
#include "model/builds/critical_path.h"

#include "model/builds/job_figures.h"
#include "model/figures.h"
#include "tables/builds/build_tables.h"
#include "tables/columns.h"

/* The longest chain that ends with a job. */
typedef struct {
    int64_t ns;
    Id previous;
} Chain;

/* Fills CHAINS, and returns the last job of the longest. */
static Id find_chains(const Build *build, Chain *chains)
{
    Id last = NONE, edge = 0;

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        Chain chain = {0, NONE};

        for (; edge < rows_in(build->dependencies) && build_dependency(build, edge)->job <= id; edge++) {
            const Id prerequisite = build_dependency(build, edge)->prerequisite;

            if (prerequisite >= 0 && prerequisite < id && chains[prerequisite].ns >= chain.ns)
                chain = (Chain){chains[prerequisite].ns, prerequisite};
        }
        chain.ns += job_wall_ns(build_job(build, id));
        chains[id] = chain;
        if (last == NONE || chain.ns >= chains[last].ns)
            last = id;
    }
    return last;
}

static int by_id(const void *left, const void *right)
{
    return COMPARE(*(const Id *)left, *(const Id *)right);
}

CriticalPath *critical_path_new(const Build *build)
{
    CriticalPath *path = g_new0(CriticalPath, 1);
    g_autofree Chain *chains = g_new(Chain, build->jobs->len);

    path->jobs = g_array_new(false, false, sizeof(Id));
    path->longest = NONE;
    path->inferred = build_overview(build)->dependencies != DEPENDENCIES_FROM_NINJA;
    for (Id id = find_chains(build, chains); id != NONE; id = chains[id].previous) {
        const int64_t wall_ns = job_wall_ns(build_job(build, id));

        g_array_append_val(path->jobs, id);
        path->wall_ns += wall_ns;
        if (path->longest == NONE || wall_ns >= job_wall_ns(build_job(build, path->longest)))
            path->longest = id;
    }
    g_array_sort(path->jobs, by_id);
    return path;
}

void critical_path_free(CriticalPath *path)
{
    if (!path)
        return;
    g_array_unref(path->jobs);
    g_free(path);
}

bool critical_path_has(const CriticalPath *path, Id job)
{
    return g_array_binary_search(path->jobs, &job, by_id, NULL);
}

/* The table */

static const Column COLUMNS[] = {
    JOB_NAME_COLUMNS,
    REAL_COLUMN("start_s", "Start (s)", "Start", "s", SHOWN, "since the start of the build"),
    REAL_COLUMN("wall_s", "Wall (s)", "Wall", "s", SHOWN, "from the job's start to its end"),
    REAL_COLUMN("path_pct", "Of the path (%)", "Of path", "%", SHOWN, "the job's share of the path"),
    REAL_COLUMN("waited_s", "Waited (s)", "Waited", "s", SHOWN,
                "since the job before it on the path ended, or the build began: mostly for a free slot"),
    TEXT_COLUMN("dependencies", "Dependencies", "Dependencies", 0,
                "`ninja` if they are from its graph, else `inferred`"),
};

Table *critical_path_table(const BuildModel *model)
{
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    Table *table = table_new("critical-path", path->inferred ? "Critical Path (inferred)" : "Critical Path",
                             COLUMNS, G_N_ELEMENTS(COLUMNS));
    int64_t ready_ns = 0;

    table->is_listing = true;
    if (path->inferred && path->jobs->len)
        table->note =
            "Without ninja's graph, what each job waited for is inferred: it may only have been a free slot.";
    for (guint i = 0; i < path->jobs->len; i++) {
        const Id id = critical_path_job(path, i);
        const Job *job = build_job(model->build, id);

        job_add_row(table, model, id);
        table_set_real(table, "start_s", to_seconds(job->start_ns));
        table_set_real(table, "wall_s", to_seconds(job_wall_ns(job)));
        table_set_real(table, "path_pct", percent_of(job_wall_ns(job), path->wall_ns));
        table_set_real(table, "waited_s", to_seconds(MAX(job->start_ns - ready_ns, 0)));
        table_set_text(table, "dependencies", path->inferred ? "inferred" : "ninja");
        ready_ns = job->end_ns;
    }
    return table;
}

/* A prerequisite has a smaller id than its job, so one pass finds the path. */
#include "model/builds/critical_path.h"

#include "model/builds/job_figures.h"
#include "model/figures.h"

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

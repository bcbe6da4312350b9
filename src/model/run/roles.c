#include "model/run/roles.h"

#include "record/rank.h"

/* An ancestor of a rank is part of the program from this much CPU time, and this share of that rank's. */
enum { OWN_WORK_NS = 500 * 1000000, OWN_WORK_PCT = 5 };

/* By module: whether it is an MPI library, or has one linked into it. */
static bool *find_mpi_modules(const Frames *frames)
{
    const Run *run = frames->run;
    bool *is_mpi = g_new0(bool, run->modules->len);

    for (Id id = 0; id < rows_in(run->modules); id++)
        is_mpi[id] = rules_is_mpi_interface(frames->rules, run_module(run, id));
    for (Id id = 0; id < rows_in(run->functions); id++) {
        Id module = run_function(run, id)->module;

        is_mpi[module] |= frames_is_mpi(frames, id) && frames->modules[module].kind == CODE_PROGRAM;
    }
    return is_mpi;
}

/* By process: whether it would be a rank if no ancestor were. */
static bool *find_candidates(const Frames *frames, const ProcessModel *processes)
{
    const Run *run = frames->run;
    g_autofree bool *is_mpi = find_mpi_modules(frames);
    bool *candidates = g_new0(bool, run->processes->len);

    for (Id id = 0; id < rows_in(run->process_modules); id++) {
        const ProcessModule *held = run_process_module(run, id);

        candidates[held->process] |= is_mpi[held->module] && run_process(run, held->process)->rank != NONE &&
                                     processes[held->process].role != ROLE_LAUNCHER;
    }
    for (Id id = 0; id < rows_in(run->processes); id++)
        candidates[id] |= run_process(run, id)->rank_from_mpi;
    return candidates;
}

/* A daemon ends the search: what it starts is a new job, even under a driver script that holds MPI. */
static bool is_nested(const Run *run, const ProcessModel *processes, const bool *candidates, Id process)
{
    /* Counting the steps ends the walk in a damaged profile whose parents form a ring. */
    for (Id steps = rows_in(run->processes); steps > 0; steps--) {
        process = run_process(run, process)->parent;
        if (process == NONE || processes[process].role == ROLE_LAUNCHER)
            return false;
        if (candidates[process])
            return true;
    }
    return false;
}

/* A rank's child that starts MPI for itself gets a world of one, and is part of that rank's work. */
static bool has_peers(const Process *process)
{
    return process->rank_from_mpi && (process->job_size > 1 || process->spawned_world);
}

static bool does_own_work(const Process *ancestor, const Process *rank)
{
    return ancestor->cpu_ns >= OWN_WORK_NS && ancestor->cpu_ns >= rank->cpu_ns / 100 * OWN_WORK_PCT;
}

static void mark_ancestors(const Run *run, ProcessModel *processes, bool *visited, Id rank)
{
    for (Id id = run_process(run, rank)->parent; id != NONE && !visited[id];
         id = run_process(run, id)->parent) {
        const Process *ancestor = run_process(run, id);

        visited[id] = true;
        if (!ancestor->rank_from_mpi && processes[id].role != ROLE_LAUNCHER)
            processes[id].role = does_own_work(ancestor, run_process(run, rank)) ? ROLE_PLAIN : ROLE_LAUNCHER;
    }
}

static int64_t size_of_world(const Process *process)
{
    return MIN(MAX(process->job_size, process->rank + 1), MOST_RANKS);
}

static void number_ranks(const Run *run, ProcessModel *processes)
{
    g_autoptr(GHashTable) first_ranks = g_hash_table_new(g_str_hash, g_str_equal); /* by world */
    int64_t next = 0;

    for (Id id = 0; id < rows_in(run->processes); id++) {
        const Process *process = run_process(run, id);

        processes[id].rank = processes[id].role == ROLE_RANK ? process->rank : NONE;
        if (processes[id].role == ROLE_RANK && !process->spawned_world)
            next = MAX(next, size_of_world(process));
    }
    for (Id id = 0; id < rows_in(run->processes); id++) {
        const Process *process = run_process(run, id);
        char *world = (char *)process->spawned_world;

        if (processes[id].role != ROLE_RANK || !world)
            continue;
        if (!g_hash_table_contains(first_ranks, world)) {
            g_hash_table_insert(first_ranks, world, GSIZE_TO_POINTER(next));
            next += size_of_world(process);
        }
        processes[id].rank = MIN(process->rank, MOST_RANKS) +
                             (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(first_ranks, world));
    }
}

void roles_assign(const Frames *frames, ProcessModel *processes)
{
    const Run *run = frames->run;
    Id count = rows_in(run->processes);

    for (Id id = 0; id < count; id++)
        if (!run_process(run, id)->rank_from_mpi &&
            rules_is_daemon(frames->rules, run_process(run, id)->executable))
            processes[id].role = ROLE_LAUNCHER;

    g_autofree bool *candidates = find_candidates(frames, processes);
    g_autofree bool *visited = g_new0(bool, run->processes->len);

    for (Id id = 0; id < count; id++)
        if (candidates[id] && (has_peers(run_process(run, id)) || !is_nested(run, processes, candidates, id)))
            processes[id].role = ROLE_RANK;
    for (Id id = 0; id < count; id++)
        if (processes[id].role == ROLE_RANK)
            mark_ancestors(run, processes, visited, id);
    number_ranks(run, processes);
}

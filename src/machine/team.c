/* A trial is many short heats, in each of which all threads work until the same instant.
 *
 * Each thread is timed by its CPU time, so other work on its core costs it nothing. But while it is off the
 * core the others have the memory to themselves, and look too fast. So the result is one of the best among
 * the heats in which all were present; failing those, the median of all. */
#include "machine/team.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/parallel.h"
#include "machine/limits.h"
#include "machine/stopwatch.h"

enum {
    HEATS = 24,
    HEATS_IN_A_ROW = 6,  /* then the other trials have a turn, so that a slow spell spoils none wholly */
    HEAT_US = 2000,      /* shorter than the scheduler's slice */
    WAKING_US = 50,      /* more for each thread, since a barrier wakes them one by one */
    DOUBTED = 2,         /* a virtual machine's clock sometimes leaves out time that did pass */
    STEP_ROUNDS = 20000, /* these two are done between looks at the clock */
    STEP_BYTES = 4 << 20,
};

#define FULL_PRESENCE 0.85

typedef struct {
    double rate, presence;
} Heat;

typedef struct Runner Runner;

typedef struct {
    GArray *trials;
    Runner *runners;
    int count;
    size_t bytes; /* of each runner's memory */
    GMutex gate;  /* held until every thread exists, or never will */
    bool abandoned;
    pthread_barrier_t barrier;
    gint64 end_us; /* of the heat */
} Team;

struct Runner {
    Team *team;
    GThread *thread;
    int cpu;
    char *memory;
    size_t offset;        /* where in each of its arrays a long sweep goes on */
    Heat (*heats)[HEATS]; /* by trial */
};

/* ---- One thread ---- */

/* Returns the FLOPs or bytes. */
static double step(Runner *runner, const Trial *trial)
{
    if (trial->burst.run) {
        trial->burst.run(STEP_ROUNDS);
        return (double)STEP_ROUNDS * trial->burst.flops_per_round;
    }

    const size_t stride = trial->bytes / SWEEP_ARRAYS / SWEEP_GRAIN * SWEEP_GRAIN;
    const size_t length = MIN(stride - runner->offset, STEP_BYTES / 4);
    const size_t repeats = length == stride ? STEP_BYTES / SWEEP_ARRAYS / length : 1;

    trial->sweep(runner->memory + runner->offset, stride, length, repeats);
    runner->offset = (runner->offset + length) % stride;
    return (double)(SWEEP_ARRAYS * length * repeats);
}

static gint64 heat_us(const Team *team)
{
    return HEAT_US + (gint64)WAKING_US * team->count;
}

static Heat run_heat(Runner *runner, const Trial *trial)
{
    Team *team = runner->team;
    double work = 0;

    if (pthread_barrier_wait(&team->barrier) != 0) /* in one thread */
        team->end_us = g_get_monotonic_time() + heat_us(team);
    pthread_barrier_wait(&team->barrier);

    const Stopwatch watch = stopwatch_start();

    do
        work += step(runner, trial);
    while (g_get_monotonic_time() < team->end_us);

    const double ns = stopwatch_ns(&watch);

    return (Heat){work / ns, MIN(1, ns / 1e3 / (double)heat_us(team))};
}

static int compare_rates(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;

    return (a < b) - (a > b);
}

static void judge(const Team *team, guint index)
{
    Trial *trial = &g_array_index(team->trials, Trial, index);
    double all[HEATS] = {0}, full[HEATS];
    size_t full_count = 0;

    for (int heat = 0; heat < HEATS; heat++) {
        double presence = 0;

        for (int i = 0; i < team->count; i++) {
            all[heat] += team->runners[i].heats[index][heat].rate;
            presence += team->runners[i].heats[index][heat].presence / team->count;
        }
        if (presence >= FULL_PRESENCE)
            full[full_count++] = all[heat];
    }
    qsort(all, HEATS, sizeof *all, compare_rates);
    qsort(full, full_count, sizeof *full, compare_rates);
    trial->disturbed = full_count <= DOUBTED;
    trial->rate = trial->disturbed ? all[HEATS / 2] : full[DOUBTED];
}

/* If this fails the scheduler places the thread, which is nearly as good. */
static void bind_to(int cpu)
{
    CpuMask set = {0};

    CPU_SET_S(cpu, sizeof set, set);
    sched_setaffinity(0, sizeof set, set);
}

static gpointer run_trials(gpointer data)
{
    Runner *runner = data;
    Team *team = runner->team;

    g_mutex_lock(&team->gate);
    g_mutex_unlock(&team->gate);
    if (team->abandoned)
        return NULL;

    /* The first touch puts the pages on this CPU's node. These bytes make ordinary numbers. */
    bind_to(runner->cpu);
    memset(runner->memory, 0x3f, team->bytes);
    for (int first = 0; first < HEATS; first += HEATS_IN_A_ROW) {
        for (guint i = 0; i < team->trials->len; i++) {
            runner->offset = 0;
            for (int heat = first; heat < first + HEATS_IN_A_ROW; heat++)
                runner->heats[i][heat] = run_heat(runner, &g_array_index(team->trials, Trial, i));
        }
    }
    return NULL;
}

/* ---- All of them ---- */

static bool start(Runner *runner, GError **error)
{
    const Team *team = runner->team;
    char *memory = mmap(NULL, team->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return fail_errno(error, "cannot get %zu MiB of memory", team->bytes * (size_t)team->count >> 20);
    runner->memory = memory;
    runner->heats = g_malloc_n(team->trials->len, sizeof *runner->heats);
    runner->thread = parallel_start_thread("ceilings", run_trials, runner, error);
    return runner->thread;
}

bool team_run(const int *cpus, int count, GArray *trials, GError **error)
{
    g_autofree Runner *runners = g_new0(Runner, count);
    Team team = {trials, runners, count, .bytes = SWEEP_GRAIN};

    for (guint i = 0; i < trials->len; i++)
        team.bytes = MAX(team.bytes, g_array_index(trials, Trial, i).bytes);
    pthread_barrier_init(&team.barrier, NULL, (unsigned)count);
    g_mutex_init(&team.gate);
    g_mutex_lock(&team.gate);
    for (int i = 0; i < count && !team.abandoned; i++) {
        runners[i] = (Runner){&team, .cpu = cpus[i]};
        team.abandoned = !start(&runners[i], error);
    }
    g_mutex_unlock(&team.gate);
    for (int i = 0; i < count && runners[i].thread; i++)
        g_thread_join(runners[i].thread);
    for (guint i = 0; i < trials->len && !team.abandoned; i++)
        judge(&team, i);
    for (int i = 0; i < count; i++) {
        g_free(runners[i].heats);
        if (runners[i].memory)
            munmap(runners[i].memory, team.bytes);
    }
    g_mutex_clear(&team.gate);
    pthread_barrier_destroy(&team.barrier);
    return !team.abandoned;
}

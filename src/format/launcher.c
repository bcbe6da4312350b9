#include "format/launcher.h"

/* The value in ENTRY, if that sets the variable NAME. */
static const char *value_in(const char *entry, const char *name)
{
    for (; *name; name++, entry++)
        if (*entry != *name)
            return NULL;
    return *entry == '=' ? entry + 1 : NULL;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool read_number(char *const *environment, const char *name, uint64_t *number)
{
    const char *value = NULL;

    for (; name && environment && *environment && !value; environment++)
        value = value_in(*environment, name);
    if (!value || !is_digit(*value))
        return false;
    for (*number = 0; is_digit(*value); value++)
        *number = *number * 10 + (uint64_t)(*value - '0');
    return true;
}

const LauncherVariables LAUNCHER_SLURM = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"};

const LauncherVariables *launcher_find_inner(char *const *environment)
{
    /* A launcher comes before those that may have started its daemons. */
    static const LauncherVariables launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID"},
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
        {"PALS_RANKID", "PMI_SIZE", "PALS_APID"},
        {"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
        {"PMI_ID", "PMI_SIZE", "PMI_JOBID"},
        {"ALPS_APP_PE", "PMI_SIZE", "ALPS_APP_ID"},
        {"PMIX_RANK", NULL, "PMIX_NAMESPACE"},
    };
    uint64_t rank;

    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (read_number(environment, launchers[i].rank, &rank))
            return &launchers[i];
    return NULL;
}

void launcher_find_rank(char *const *environment, TraceImage *image)
{
    const LauncherVariables *inner = launcher_find_inner(environment);
    const LauncherVariables *launcher = inner ? inner : &LAUNCHER_SLURM;
    uint64_t task;

    image->rank_variable = "";
    if (!read_number(environment, launcher->rank, &image->rank))
        return;
    image->rank_variable = launcher->rank;
    image->job_size = 0;

    /* srun's own PMI and PMIx servers repeat its numbers, but may leave out the size. */
    if (!read_number(environment, launcher->size, &image->job_size) &&
        read_number(environment, LAUNCHER_SLURM.rank, &task) && task == image->rank)
        read_number(environment, LAUNCHER_SLURM.size, &image->job_size);
}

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

void launcher_find_rank(char *const *environment, TraceImage *image)
{
    /* Slurm's comes last: a batch script has it too, and it is stale under mpirun. PMIx has no variable for
     * the size, but srun, its usual source besides Open MPI, does. */
    static const struct {
        const char *rank, *size;
    } variables[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMI_ID", NULL},
        {"PALS_RANKID", NULL},
        {"ALPS_APP_PE", NULL},
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    };

    image->rank_variable = "";
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (read_number(environment, variables[i].rank, &image->rank)) {
            image->rank_variable = variables[i].rank;
            image->job_size = 0;
            read_number(environment, variables[i].size, &image->job_size);
            return;
        }
}

/* spawning WORKERS [multiple]: managers that add, and spawn one world of workers that add twice as much. Each
 * prints its pid. */
#include "truth.h"

#include <mpi.h>

enum { ADDITIONS = 1000000 };

static volatile double sum;

DISTINCT static void add(long count)
{
    for (long i = 0; i < count; i++)
        sum += 1;
}

static MPI_Comm spawn(char *program, int workers, int as_multiple)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Comm children;

    if (as_multiple)
        MPI_Comm_spawn_multiple(1, &program, MPI_ARGVS_NULL, &workers, &info, 0, MPI_COMM_WORLD, &children,
                                MPI_ERRCODES_IGNORE);
    else
        MPI_Comm_spawn(program, MPI_ARGV_NULL, workers, info, 0, MPI_COMM_WORLD, &children,
                       MPI_ERRCODES_IGNORE);
    return children;
}

int main(int argc, char **argv)
{
    MPI_Comm others;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&others);

    const int is_manager = others == MPI_COMM_NULL;

    if (is_manager && getenv("HIDE_AGENT"))
        unsetenv("LD_PRELOAD");
    if (is_manager)
        others = spawn(argv[0], atoi(argv[1]), argc > 2);
    add(is_manager ? ADDITIONS : 2 * ADDITIONS);
    tell("%s.%d=%d", is_manager ? "manager" : "worker", rank, getpid());
    MPI_Barrier(others);
    MPI_Comm_disconnect(&others);
    MPI_Finalize();
}

/* aborting SECONDS: all ranks compute; then rank 0 aborts the job while the others wait for it. */
#include "truth.h"

#include <mpi.h>

DISTINCT static double before_the_end(double seconds)
{
    return burn(seconds);
}

int main(int argc, char **argv)
{
    int rank;

    CHECK(argc == 2);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    tell("before_the_end.%d=%f", rank, before_the_end(atof(argv[1])));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    for (;;)
        pause();
}

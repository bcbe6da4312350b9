/* placed_ranks SECONDS: each rank does a known number of additions and computes for SECONDS, between two
 * barriers. It prints its host, its pid, and what it did. */
#include "truth.h"

#include <mpi.h>

enum { ADDITIONS = 1000000 };

static volatile double sum;

DISTINCT static void add(long count)
{
    for (long i = 0; i < count; i++)
        sum += 1;
}

DISTINCT static void compute(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    char host[64];
    int rank;

    CHECK(argc == 2 && gethostname(host, sizeof host) == 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    add((rank + 1L) * ADDITIONS);

    const double start = thread_seconds();

    compute(atof(argv[1]));
    tell("compute.%d=%f", rank, thread_seconds() - start);
    tell("flops.%d=%ld", rank, (rank + 1L) * ADDITIONS);
    tell("host.%d=%s", rank, host);
    tell("pid.%d=%d", rank, getpid());
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

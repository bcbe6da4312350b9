/* Starts MPI, computes for 0.2 s and ends it. It does no I/O. */
#include "truth.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    burn(0.2);
    MPI_Finalize();
}

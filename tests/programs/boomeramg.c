/* Solves the 27-point Laplacian on a cube by conjugate gradients, preconditioned by hypre's BoomerAMG.
 *
 *     mpicc -I/usr/include/hypre boomeramg.c -lHYPRE
 *     boomeramg [SIDE [SOLVES]]
 *
 * Each rank has SIDE^3 unknowns; the ranks' cubes are stacked. The right-hand side is that of a solution of
 * all ones, so the error is known. The output depends only on the arguments and the number of ranks. */
#include <HYPRE.h>
#include <HYPRE_krylov.h>
#include <HYPRE_parcsr_ls.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STENCIL = 27, MAX_SIDE = 400 };
enum { COARSEN_PMIS = 8, RELAX_L1_SYMMETRIC_GAUSS_SEIDEL = 8 };

typedef struct {
    int side, layers; /* of the whole grid */
    int first, last;  /* this rank's rows */
} Grid;

/* Returns the number of entries. */
static int stencil_row(const Grid *grid, int row, int *columns, double *values)
{
    int side = grid->side, count = 0;

    for (int point = 0; point < STENCIL; point++) {
        int x = row % side + point % 3 - 1;
        int y = row / side % side + point / 3 % 3 - 1;
        int z = row / side / side + point / 9 - 1;

        if (x < 0 || x >= side || y < 0 || y >= side || z < 0 || z >= grid->layers)
            continue;
        columns[count] = (z * side + y) * side + x;
        values[count] = columns[count] == row ? STENCIL - 1 : -1;
        count++;
    }
    return count;
}

static HYPRE_IJVector new_vector(const Grid *grid)
{
    HYPRE_IJVector vector;

    HYPRE_IJVectorCreate(MPI_COMM_WORLD, grid->first, grid->last, &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    return vector;
}

/* Also fills in the right-hand side. */
static HYPRE_IJMatrix new_matrix(const Grid *grid, HYPRE_IJVector right)
{
    HYPRE_IJMatrix matrix;

    HYPRE_IJMatrixCreate(MPI_COMM_WORLD, grid->first, grid->last, grid->first, grid->last, &matrix);
    HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
    HYPRE_IJMatrixInitialize(matrix);
    for (int row = grid->first; row <= grid->last; row++) {
        int columns[STENCIL];
        double values[STENCIL];
        int count = stencil_row(grid, row, columns, values);
        double sum = STENCIL - count;

        HYPRE_IJMatrixSetValues(matrix, 1, &count, &row, columns, values);
        HYPRE_IJVectorSetValues(right, 1, &row, &sum);
    }
    HYPRE_IJMatrixAssemble(matrix);
    HYPRE_IJVectorAssemble(right);
    return matrix;
}

/* Returns the iterations of one solve. */
static int solve(HYPRE_IJMatrix matrix, HYPRE_IJVector right, HYPRE_IJVector solution, int solves)
{
    HYPRE_Solver amg, pcg;
    void *a, *b, *x;
    int iterations;

    HYPRE_IJMatrixGetObject(matrix, &a);
    HYPRE_IJVectorGetObject(right, &b);
    HYPRE_IJVectorGetObject(solution, &x);

    HYPRE_BoomerAMGCreate(&amg);
    HYPRE_BoomerAMGSetCoarsenType(amg, COARSEN_PMIS);
    HYPRE_BoomerAMGSetRelaxType(amg, RELAX_L1_SYMMETRIC_GAUSS_SEIDEL);
    HYPRE_BoomerAMGSetMaxIter(amg, 1);
    HYPRE_BoomerAMGSetTol(amg, 0);

    HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &pcg);
    HYPRE_ParCSRPCGSetTol(pcg, 1e-10);
    HYPRE_ParCSRPCGSetPrecond(pcg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, amg);
    HYPRE_ParCSRPCGSetup(pcg, a, b, x);
    for (int i = 0; i < solves; i++) {
        HYPRE_ParVectorSetConstantValues(x, 0);
        HYPRE_ParCSRPCGSolve(pcg, a, b, x);
    }
    HYPRE_ParCSRPCGGetNumIterations(pcg, &iterations);
    HYPRE_ParCSRPCGDestroy(pcg);
    HYPRE_BoomerAMGDestroy(amg);
    return iterations;
}

static double largest_error(const Grid *grid, HYPRE_IJVector solution)
{
    double error = 0;

    for (int row = grid->first; row <= grid->last; row++) {
        double value;

        HYPRE_IJVectorGetValues(solution, 1, &row, &value);
        if (!(fabs(value - 1) <= error))
            error = fabs(value - 1);
    }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return error;
}

int main(int count, char **arguments)
{
    int side = count > 1 ? atoi(arguments[1]) : 40, solves = count > 2 ? atoi(arguments[2]) : 20;
    int rank, ranks;

    if (side < 2 || side > MAX_SIDE || solves < 1) {
        fprintf(stderr, "usage: boomeramg [SIDE [SOLVES]], with a SIDE of 2 to %d\n", MAX_SIDE);
        return 2;
    }
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    HYPRE_Init();

    int rows = side * side * side;
    Grid grid = {side, side * ranks, rank * rows, (rank + 1) * rows - 1};
    HYPRE_IJVector right = new_vector(&grid), solution = new_vector(&grid);
    HYPRE_IJMatrix matrix = new_matrix(&grid, right);

    HYPRE_IJVectorAssemble(solution);

    int iterations = solve(matrix, right, solution, solves);
    double error = largest_error(&grid, solution);

    if (rank == 0)
        printf("unknowns=%d\niterations=%d\nerror=%.3e\n", rows * ranks, iterations, error);
    HYPRE_IJMatrixDestroy(matrix);
    HYPRE_IJVectorDestroy(right);
    HYPRE_IJVectorDestroy(solution);
    HYPRE_Finalize();
    MPI_Finalize();
    return 0;
}

/* Non-local heat diffusion in a rod, by implicit time steps and conjugate gradients, with MPI and OpenMP.
 *
 * Each point exchanges heat with all points within a fixed distance. The mesh is fine at the hot end and
 * coarse at the other, so the first rows of the matrix are some thirty times as long as the last. With as
 * many rows on each rank, rank 0 does most of the work and the others wait for it in MPI_Allreduce.
 * --balance gives each rank as much work instead.
 *
 * The rod lies in a sleeve of many layers, through which its warmth soaks outward. The loop over those goes
 * against the order of memory, and --interchange mends that.
 *
 *     mpicc -O2 -g -fopenmp heat.c -o heat -lm
 *     mpirun -np 2 ./heat [--balance] [--interchange] [--steps N]
 */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 16000, DEFAULT_STEPS = 300, MAX_ITERATIONS = 10000 };
enum { ROW_COST = 20 };              /* the work on a row besides its non-zeros, in non-zeros */
enum { LAYERS = 256, RINGS = 1024 }; /* of each rank's part of the sleeve: outward, and along the rod */

static const double HORIZON = 0.001;  /* the distance over which points exchange heat */
static const double COUPLING = 0.05;  /* conductance times time step, between two points at one place */
static const double TOLERANCE = 1e-9; /* of the residual, relative to the right-hand side */
static const double AMBIENT = 20;     /* the sleeve's temperature at first */
static const double SOAKING = 0.5;    /* the part of a difference that crosses to the next layer in a step */

/* Rank r owns rows first[r] to first[r] + count[r] - 1. */
typedef struct {
    int rank, ranks;
    int *first, *count;
} Partition;

/* One rank's rows in compressed sparse row form. Columns are global. */
typedef struct {
    int rows;
    int *start, *column;
    double *value;
} Matrix;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory) {
        perror("heat");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static double position(int point)
{
    double along = (double)point / POINTS;

    return along * along;
}

/* The last point within the horizon of POINT, in DIRECTION (1 or -1). */
static int reach(int point, int direction)
{
    int next = point + direction;

    while (next >= 0 && next < POINTS && fabs(position(next) - position(point)) < HORIZON)
        next += direction;
    return next - direction;
}

static int row_length(int row)
{
    return reach(row, 1) - reach(row, -1) + 1;
}

/* Cuts the rows into runs of equal weight. A row weighs its work if BY_WORK, and otherwise 1. */
static Partition partition_rows(bool by_work)
{
    Partition partition;
    long total = 0, before = 0;

    MPI_Comm_rank(MPI_COMM_WORLD, &partition.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &partition.ranks);
    partition.first = allocate(partition.ranks, sizeof(int));
    partition.count = allocate(partition.ranks, sizeof(int));

    for (int row = 0; row < POINTS; row++)
        total += by_work ? row_length(row) + ROW_COST : 1;
    for (int row = 0; row < POINTS; row++) {
        partition.count[before * partition.ranks / total]++;
        before += by_work ? row_length(row) + ROW_COST : 1;
    }
    for (int rank = 1; rank < partition.ranks; rank++)
        partition.first[rank] = partition.first[rank - 1] + partition.count[rank - 1];
    return partition;
}

/* The identity plus a weighted graph Laplacian: symmetric, positive definite, and it conserves heat. */
static Matrix assemble(int first, int rows)
{
    Matrix matrix = {.rows = rows, .start = allocate(rows + 1, sizeof(int))};

    for (int i = 0; i < rows; i++)
        matrix.start[i + 1] = matrix.start[i] + row_length(first + i);
    matrix.column = allocate(matrix.start[rows], sizeof(int));
    matrix.value = allocate(matrix.start[rows], sizeof(double));

    for (int i = 0; i < rows; i++) {
        int row = first + i, leftmost = reach(row, -1);
        double sum = 0;

        for (int k = matrix.start[i], column = leftmost; k < matrix.start[i + 1]; k++, column++) {
            double weight = COUPLING * (1 - fabs(position(column) - position(row)) / HORIZON);

            matrix.column[k] = column;
            matrix.value[k] = -weight;
            sum += weight;
        }
        matrix.value[matrix.start[i] + row - leftmost] += 1 + sum;
    }
    return matrix;
}

/* y = A x, where X holds all points and Y this rank's. With one sum, each addition would wait for the last.
 */
static void multiply(const Matrix *a, const double *x, double *y)
{
#pragma omp parallel for schedule(dynamic, 128)
    for (int i = 0; i < a->rows; i++) {
        double sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
        int k = a->start[i];

        for (; k + 4 <= a->start[i + 1]; k += 4) {
            sum0 += a->value[k] * x[a->column[k]];
            sum1 += a->value[k + 1] * x[a->column[k + 1]];
            sum2 += a->value[k + 2] * x[a->column[k + 2]];
            sum3 += a->value[k + 3] * x[a->column[k + 3]];
        }
        for (; k < a->start[i + 1]; k++)
            sum0 += a->value[k] * x[a->column[k]];
        y[i] = (sum0 + sum1) + (sum2 + sum3);
    }
}

/* y = a x + b y */
static void combine(int n, double a, const double *x, double b, double *y)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + b * y[i];
}

static double global_sum(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static double dot(int n, const double *x, const double *y)
{
    double sum = 0;

#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return global_sum(sum);
}

/* Replaces this rank's part of U by that of A⁻¹ U. Returns the number of iterations. */
static int solve(const Matrix *a, const Partition *partition, double *u)
{
    static double residual[POINTS], product[POINTS], whole_direction[POINTS];
    double *direction = whole_direction + partition->first[partition->rank];
    int n = a->rows, iterations = 0;

    memcpy(residual, u, n * sizeof(double));
    memcpy(direction, u, n * sizeof(double));
    memset(u, 0, n * sizeof(double));

    double norm = dot(n, residual, residual), goal = TOLERANCE * TOLERANCE * norm;

    for (; norm > goal && iterations < MAX_ITERATIONS; iterations++) {
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, whole_direction, partition->count,
                       partition->first, MPI_DOUBLE, MPI_COMM_WORLD);
        multiply(a, whole_direction, product);

        double length = norm / dot(n, direction, product), previous_norm = norm;

        combine(n, length, direction, 1, u);
        combine(n, -length, product, 1, residual);
        norm = dot(n, residual, residual);
        combine(n, 1, residual, norm / previous_norm, direction);
    }
    return iterations;
}

/* Warms each layer from the one within it, outermost first. This loop takes one ring at a time. */
static void soak_by_ring(double (*sleeve)[RINGS])
{
    for (int ring = 0; ring < RINGS; ring++)
        for (int layer = LAYERS - 1; layer > 0; layer--)
            sleeve[layer][ring] += SOAKING * (sleeve[layer - 1][ring] - sleeve[layer][ring]);
}

/* The same, one layer at a time. */
static void soak_by_layer(double (*sleeve)[RINGS])
{
    for (int layer = LAYERS - 1; layer > 0; layer--)
        for (int ring = 0; ring < RINGS; ring++)
            sleeve[layer][ring] += SOAKING * (sleeve[layer - 1][ring] - sleeve[layer][ring]);
}

/* The innermost layer touches this rank's N points of the rod, and the sleeve takes no heat from them. */
static void warm_sleeve(double (*sleeve)[RINGS], int n, const double *u, bool interchange)
{
    for (int ring = 0; ring < RINGS; ring++)
        sleeve[0][ring] = AMBIENT + u[ring * n / RINGS];
    (interchange ? soak_by_layer : soak_by_ring)(sleeve);
}

static double total_heat(int n, const double *u)
{
    double sum = 0;

    for (int i = 0; i < n; i++)
        sum += u[i];
    return global_sum(sum);
}

/* Returns whether the heat was conserved, as it is when every solve converged. */
static bool simulate(int steps, bool balance, bool interchange)
{
    static double u[POINTS], sleeve[LAYERS][RINGS];
    Partition partition = partition_rows(balance);
    int first = partition.first[partition.rank], rows = partition.count[partition.rank], iterations = 0;
    Matrix matrix = assemble(first, rows);

    for (int i = 0; i < rows; i++)
        u[i] = position(first + i) < 10 * HORIZON ? 1 : 0;
    for (int layer = 0; layer < LAYERS; layer++)
        for (int ring = 0; ring < RINGS; ring++)
            sleeve[layer][ring] = AMBIENT;

    double heat = total_heat(rows, u), start = MPI_Wtime();

    for (int step = 0; step < steps; step++) {
        iterations += solve(&matrix, &partition, u);
        warm_sleeve(sleeve, rows, u, interchange);
    }

    double drift = fabs(total_heat(rows, u) / heat - 1);

    if (partition.rank == 0)
        printf("heat: %d steps, %d iterations in %.2f s; the hot end is at %.6f, its sleeve at %.6f, heat "
               "drifted by %.0e\n",
               steps, iterations, MPI_Wtime() - start, u[0], sleeve[1][0], drift);
    free(matrix.start);
    free(matrix.column);
    free(matrix.value);
    free(partition.first);
    free(partition.count);
    return drift < 1e-6;
}

int main(int argc, char **argv)
{
    bool balance = false, interchange = false, understood = true;
    int steps = DEFAULT_STEPS, threading;

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--balance") == 0)
            balance = true;
        else if (strcmp(argv[i], "--interchange") == 0)
            interchange = true;
        else if (strcmp(argv[i], "--steps") == 0 && i + 1 < argc)
            steps = atoi(argv[++i]);
        else
            understood = false;
    }
    if (!understood || steps < 1) {
        fputs("usage: heat [--balance] [--interchange] [--steps N]\n", stderr);
        return EXIT_FAILURE;
    }

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    bool conserved = simulate(steps, balance, interchange);
    MPI_Finalize();
    return conserved ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* parallel_faults FAULT [mended]: a program with one fault in its use of cores or runtimes, or its mended
 * twin. The first thread of rank 0 is on the critical path, so its CPU time is the time on an idle machine.
 */
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static bool mended;
static int rank, ranks;

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void burn(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

APART static void even(double seconds)
{
    burn(seconds);
}

APART static void culprit(double seconds)
{
    burn(seconds);
}

APART static void uneven_ranks(void)
{
    even(0.3);
    culprit(mended ? 0.2 : rank == 0 ? 0.4 : 0);
}

APART static void uneven_threads(void)
{
#pragma omp parallel num_threads(2)
    {
        even(0.3);
        culprit(mended ? 0.2 : omp_get_thread_num() == 0 ? 0.4 : 0);
    }
}

APART static void serial(void)
{
    if (!mended)
        culprit(0.4);
#pragma omp parallel num_threads(2)
    even(mended ? 0.4 : 0.2);
}

APART static void messages(void)
{
    char byte = 0, copy;

    even(0.2);
    for (int i = 0; i < (mended ? 1 : 2000000); i++)
        MPI_Sendrecv(&byte, 1, MPI_CHAR, rank, 0, &copy, 1, MPI_CHAR, rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

APART static void tasks(void)
{
#pragma omp parallel num_threads(2)
    {
        even(0.2);
        for (int i = 0; i < (mended ? 1 : 20000000); i++) {
#pragma omp task if (0)
            __asm__ volatile("");
        }
    }
}

APART static void allocations(void)
{
    even(0.2);
    for (int i = 0; i < (mended ? 1 : 10000000); i++) {
        void *volatile block = malloc(2000);

        free(block);
    }
}

APART static void faults(void)
{
    enum { SIZE = 1 << 20 };
    volatile char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    even(0.2);
    for (int i = 0; i < 1000; i++) {
        for (int at = 0; at < SIZE; at += 4096)
            memory[at] = 1;
        if (!mended)
            madvise((void *)memory, SIZE, MADV_DONTNEED);
    }
}

APART static void writes(void)
{
    static char block[1000];
    const int file = open("/dev/null", O_WRONLY), size = mended ? sizeof block : 1;

    even(0.2);
    for (int done = 0; done < 2000000; done += size)
        if (write(file, block, size) != size)
            abort();
}

/* Its twin is the same on fewer ranks. */
APART static void steps(void)
{
    for (int i = 0; i < 100; i++) {
        even(0.002 / ranks);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } FAULTS[] = {
        {"rank-imbalance", uneven_ranks}, {"thread-imbalance", uneven_threads},
        {"serial-code", serial},          {"mpi-time", messages},
        {"openmp-time", tasks},           {"malloc-time", allocations},
        {"page-faults", faults},          {"io-time", writes},
        {"oversubscribed", steps},
    };

    mended = argc > 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const double start = cpu_seconds();

    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++)
        if (!strcmp(argv[1], FAULTS[i].name))
            FAULTS[i].run();
    printf("rank%d=%f\n", rank, cpu_seconds() - start);
    MPI_Finalize();
}

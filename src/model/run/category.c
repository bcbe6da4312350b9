#include "model/run/category.h"

#include <string.h>

#include "base/error.h"

static const CategoryInfo CATEGORIES[CATEGORY_COUNT] = {
    [CATEGORY_BINARY] = {"Binary", "binary_pct", "the executable's own code"},
    [CATEGORY_MPI] = {"MPI", "mpi_pct", "MPI, SHMEM, NCCL and their transports, waiting included"},
    [CATEGORY_OMP] = {"OMP", "omp_pct", "the OpenMP runtime, mostly waiting at barriers"},
    [CATEGORY_TBB] = {"TBB", "tbb_pct", "the Threading Building Blocks runtime"},
    [CATEGORY_MATH] = {"Math", "math_pct", "libm, BLAS, LAPACK, FFTW and their kin"},
    [CATEGORY_SYSTEM] = {"System", "system_pct", "page faults, the loader and the rest of the C library"},
    [CATEGORY_PTHREAD] = {"Pthread", "pthread_pct", "creating and synchronising threads, and spinning"},
    [CATEGORY_IO] = {"IO", "io_pct", "reading and writing files, and libraries such as HDF5"},
    [CATEGORY_STRING] = {"String", "string_pct", "searching, comparing and formatting strings"},
    [CATEGORY_MEMORY] = {"Memory", "memory_pct", "allocating, copying and filling memory"},
    [CATEGORY_GPU] = {"GPU", "gpu_pct", "a GPU's driver, mostly waiting for the device"},
    [CATEGORY_LIBRARY] = {"Libraries", "libraries_pct", "libraries that have a column of their own"},
    [CATEGORY_OTHERS] = {"Others", "others_pct", "the remaining libraries, and time without samples"},
};

const CategoryInfo *category_info(Category category)
{
    return &CATEGORIES[category];
}

Category category_by_name(const char *name)
{
    for (Category category = 0; category < CATEGORY_COUNT; category++)
        if (!g_ascii_strcasecmp(name, CATEGORIES[category].name))
            return category;
    return CATEGORY_LIBRARY;
}

char **category_split_rule(const char *rule)
{
    g_auto(GStrv) parts = g_strsplit(rule, "=", 2);

    if (g_strv_length(parts) != 2 || !*g_strstrip(parts[0]) || !*g_strstrip(parts[1]))
        return NULL;
    return g_steal_pointer(&parts);
}

bool category_check_rule(const char *rule, GError **error)
{
    g_auto(GStrv) parts = category_split_rule(rule);

    return parts ||
           fail(error,
                "cannot use --category '%s': it needs a name and a pattern\n"
                "write NAME=GLOB, as in --category 'Solver=libpetsc*' or --category 'Math=libmyblas*'",
                rule);
}

bool category_check_library(const char *glob, GError **error)
{
    return glob[strspn(glob, " \t")] ||
           fail(error, "cannot use --library: its pattern is empty\n"
                       "give a library's file name or a glob, as in --library 'libpetsc*'");
}

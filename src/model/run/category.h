/* What time is spent on: the categories, and the form of the options that add to them. */
#pragma once

#include "profile/run.h"

/* In the order of their columns. */
typedef enum {
    CATEGORY_BINARY,
    CATEGORY_MPI,
    CATEGORY_OMP,
    CATEGORY_TBB,
    CATEGORY_MATH,
    CATEGORY_SYSTEM,
    CATEGORY_PTHREAD,
    CATEGORY_IO,
    CATEGORY_STRING,
    CATEGORY_MEMORY,
    CATEGORY_GPU,
    CATEGORY_LIBRARY, /* any library, or group of them, that has a column of its own */
    CATEGORY_OTHERS,
    CATEGORY_COUNT
} Category;

typedef struct {
    const char *name; /* "MPI" */
    const char *key;  /* "mpi_pct" */
    const char *help;
} CategoryInfo;

const CategoryInfo *category_info(Category category);

/* Whether its time is the price of parallelism, rather than work. */
static inline bool category_is_parallel_runtime(Category category)
{
    return category == CATEGORY_MPI || category == CATEGORY_OMP || category == CATEGORY_TBB ||
           category == CATEGORY_PTHREAD || category == CATEGORY_GPU;
}

/* The category of that name in any letter case; CATEGORY_LIBRARY if there is none. */
Category category_by_name(const char *name);

/* NAME and GLOB without the spaces around them, for g_strfreev; NULL if RULE is not NAME=GLOB. */
char **category_split_rule(const char *rule);

/* Checks the argument of --category, NAME=GLOB. */
bool category_check_rule(const char *rule, GError **error);

/* Checks the argument of --library. */
bool category_check_library(const char *glob, GError **error);

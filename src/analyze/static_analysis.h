/* The functions and loops of a binary that has not run. */
#pragma once

#include "base/progress.h"
#include "profile/run.h"

typedef struct {
    char *const *debug_dirs; /* as binary_open_searching takes them */
    bool with_code_lines;

    /* Sees a row that holds no more than an address and names. */
    bool (*wants)(const Function *function, const void *context); /* NULL for all */
    const void *context;
} StaticAnalysis;

/* A run with one module and no process. It also holds the openers of the OpenMP regions that are wanted.
 * PROGRESS may be NULL. */
Run *analyze_binary(const char *path, const StaticAnalysis *request, Progress *progress, GError **error);

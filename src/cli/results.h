/* From a directory to what is shown of it, for any kind of experiment and any command. */
#pragma once

#include "cli/kind.h"
#include "cli/output.h"
#include "render/terminal.h"

typedef struct {
    const Kind *kind;
    const char *directory; /* as the user named it */
    bool is_quiet;
    Facts *profile;
    void *model; /* a RunModel or a BuildModel, by its kind */
    GThread *storing;
    RunModel *cpu_model; /* under --metric, which makes `model` a MetricModel of this one; else NULL */
} Results;

/* By whatever DIRECTORY still holds. NULL if nothing tells, and results_load will then say why. */
const Kind *results_kind(const char *directory);

/* Analyses an experiment that has just ended, and begins to store the profile. DIRECTORY and
 * CHOICES must outlast the results. */
Results *results_analyze(const Kind *kind, const char *directory, const Manifest *manifest,
                         const Choices *choices, bool quiet, GError **error);

/* Returns when the profile is stored, or it has been said why that failed. */
void results_await_store(Results *results);

/* Results from the stored profile, or else a new analysis. It complains of what is damaged, and fails only
 * if nothing is readable. What CHOICES add to the profile is stored, and nothing is ever taken from it. */
Results *results_load(const Kind *kind, const char *directory, const Choices *choices, GError **error);

void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

/* Of the HTML page in its directory, which may not exist. The caller frees it. */
char *results_page_path(const Results *results);

void results_show_screen(const Results *results, const Terminal *terminal);

/* Replaces the page in the directory of RESULTS, atomically. */
bool results_store_page(const Results *results, GError **error);

/* Writes one page of all the RESULTS to OUTPUT, which it opens and closes. It never writes to a terminal.
 * Unless OUTPUT names a file, the page of one experiment also goes into its directory. */
bool results_write_page(const GPtrArray *results, Output *output, GError **error);

/* Says which functions of different runs are the same one.
 *
 * A function is known by its name and its module. A library keeps its name from run to run. An executable may
 * not, and a run may have several, so they are paired. Namesakes in one module are told apart by their files.
 */
#pragma once

#include "model/run/run_model.h"

typedef struct Identities Identities;

/* MODELS must outlast the result. */
Identities *identities_new(const RunModel *const *models, int count);
void identities_free(Identities *identities);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identities, identities_free)

/* A number that paired executables share. It is 0 for the baseline's busiest, and for every library. */
int identities_program(const Identities *identities, int member, Id module);

/* Its texts last as long as the Identities. */
typedef struct {
    const char *key;       /* equal keys have one address */
    const char *name;      /* as by function_match_name */
    const char *qualifier; /* the file or the module that tells it from a namesake; NULL if it has none */
} Identity;

Identity identities_function(Identities *identities, int member, Id function);

/* The caller frees each of these texts. */

/* Without the version: "libopenblasp.so" for "libopenblasp-r0.3.21.so", "libc.so" for "libc.so.6". */
char *library_match_name(const char *name);

/* Without what a compiler adds to its clones, and without the line of an OpenMP region. */
char *function_match_name(const Function *function);

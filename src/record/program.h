/* What can be told of a command before it runs. */
#pragma once

#include "record/manifest.h"

/* The word of COMMAND that names the application: "lmp" in `env A=1 mpirun -np 2 lmp -in x`. A guess, which
 * falls back on the first word. */
const char *program_find_application(char *const *command);

/* Whether COMMAND starts the ranks of a job, as mpirun and srun do. */
bool program_launches(char *const *command);

/* Warns in MANIFEST if the program that WORD names cannot be sampled. Returns whether it is static or
 * for another C library, and so can be from outside. */
bool program_check_preload(const char *word, Manifest *manifest);

/* Whether the loader of the program that WORD names must not find the agent in LD_PRELOAD. */
bool program_is_foreign(const char *word);

/* Whether executing the open FILE would change what we may do: it is set-uid or set-gid, or has capabilities.
 */
bool program_gains_privileges(int file);

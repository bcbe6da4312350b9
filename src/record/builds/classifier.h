/* Which programs may stay traced.
 *
 * A program can tell that it is traced: /proc says so, nobody else can attach to it, and even the signals
 * that it ignores interrupt its system calls. Tests do notice. So only the tools that are known not to care
 * stay traced. */
#pragma once

#include "record/procfs.h"

typedef enum {
    PROGRAM_UNKNOWN,
    PROGRAM_UTILITY,    /* a shell, or a small tool of the system */
    PROGRAM_BUILD_TOOL, /* make and its kin, and the toolchain */
    PROGRAM_PRIVILEGED, /* the kernel withholds its privileges from a traced process */
} ProgramKind;

/* Remembers what it has found in each file. */
typedef struct Classifier Classifier;

Classifier *classifier_new(void);
void classifier_free(Classifier *classifier);

/* What PID runs now. ARGUMENTS are its own, each ending with a NUL. */
ProgramKind classifier_classify(Classifier *classifier, pid_t pid, const GString *arguments);

/* The process that WORD names in /proc/PID/…, or after PREVIOUS, an option such as the -p of a debugger; or
 * 0. */
pid_t classifier_named_process(const char *previous, const char *word);

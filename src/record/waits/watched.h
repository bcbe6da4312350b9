/* One process under watch, and its threads. */
#pragma once

#include <sys/types.h>

#include "format/trace.h"
#include "record/unwind/address_space.h"

/* What all processes of a watch share. */
typedef struct {
    char *trace_prefix; /* "RAW/HOST" */
    CodeFiles *files;
    int spare_descriptors; /* how many more threads may keep one open */
    bool threads_are_old;  /* those found now ran before the recording began */
    bool saw_change;       /* set whenever a thread is new, or is seen at something else */
} Watch;

typedef struct Watched Watched;

/* NULL if the process is gone. WATCH must outlast it. */
Watched *watched_new(Watch *watch, pid_t pid);
void watched_free(Watched *process);

/* Finds its new threads, and appends its children, old or new, to CHILDREN, an array of pid_t. */
void watched_explore(Watched *process, GArray *children);

/* Logs what has changed in its threads. LOOK is by CLOCK_MONOTONIC. False once it is gone. */
bool watched_look(Watched *process, TraceLook look);

/* Records a process that already runs. It is neither stopped nor signalled. */
#pragma once

#include "record/perf/engine.h"

typedef struct {
    pid_t pid;
    bool counts_wanted;
    void (*begun)(pid_t pid); /* or NULL */
} Attachment;

/* The command line of the process PID, for g_strfreev. Fails if there is no such process. */
char **attach_read_command(pid_t pid, GError **error);

/* As record_run, but a signal that asks hotloop to stop ends the recording. MANIFEST gets no exit status. */
char *attach_record(Manifest *manifest, const char *output, bool replace, const Attachment *attachment,
                    GError **error);

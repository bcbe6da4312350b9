/* Records one build, from an empty directory to a log of its processes and a finished manifest. */
#pragma once

#include "record/manifest.h"

/* The build so far. */
typedef struct {
    int64_t wall_ns, cpu_ns;
    int64_t running, finished; /* processes. One that waits for a child does not count as running */
    int64_t rss_kb;            /* of all its processes now */
} BuildStatus;

/* SHOW is called a few times a second. The build waits for it, so it must not block. */
typedef struct {
    void (*show)(const BuildStatus *status, void *data);
    void *data;
} BuildAudience;

/* As record_run, for a build: it follows every process of the command. AUDIENCE may be NULL. */
char *record_build(Manifest *manifest, const char *output, bool replace, const BuildAudience *audience,
                   GError **error);

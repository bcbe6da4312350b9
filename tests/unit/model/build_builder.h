/* Small builds, written job by job. */
#pragma once

#include "model/builds/build_model.h"
#include "run_builder.h"

/* A traced build that ended well, of /src into /build, with 4 CPUs and 16 GiB. Its tools cost nothing. */
Build *build_builder_new(void);

/* Adds a compile of /src/PATH.c into /build/PATH.o, which succeeds, takes 100 MiB, and computes in user mode
 * all the while. Add them in the order of their starts. The job may be altered until the next is added. */
Job *build_builder_job(Build *build, const char *path, double start_s, double end_s);

/* From TIME_S on, JOB holds that much; with NONE, the build tools do. Add them in the order of time. */
void build_builder_memory(Build *build, Id job, double time_s, int64_t rss_mb);

/* A build over time: how many jobs ran, how much memory they held, and where one ran alone. */
#pragma once

#include "profile/build.h"

/* One of equal parts of the time from the start of the build to the end of its last job. */
typedef struct {
    int64_t start_ns, end_ns;
    double mean_jobs;
    int peak_jobs;
    int64_t peak_rss_kb; /* the build tools' included; NONE if memory was not sampled */
} TimeSlice;

/* At most COUNT of TimeSlice, each of 1, 2 or 5 times a power of ten nanoseconds; the last may be shorter.
 * The caller frees them. */
GArray *timeline_slices(const Build *build, guint count);

/* The row of each job, from 0: the first that is free when it starts. The caller frees them. */
int *timeline_rows(const Build *build);

/* A time in which one job ran alone, and left half a core or more idle. A link that keeps all cores busy by
 * itself makes none. */
typedef struct {
    Id job;
    int64_t start_ns, end_ns;
    double idle_cores; /* the cores less the job's mean use of them; NaN if either is unknown */
} LoneStretch;

/* Of LoneStretch, longest first. The caller frees them. */
GArray *timeline_lone_stretches(const Build *build);

/* The sum of their durations. */
int64_t timeline_lone_ns(const GArray *stretches);

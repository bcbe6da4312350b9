/* What to change, and what that could gain. Each rule looks at a run, and adds what it finds. */
#pragma once

#include "model/builds/build_model.h"
#include "model/run/flat_profile.h"

typedef struct {
    const char *code;     /* a stable word for scripts, such as "scalar-loop" */
    const char *title;    /* a few words */
    const char *evidence; /* the figures that show it, in a sentence */
    const char *advice;   /* what to try */
    Id region;            /* of the coverage: the function or loop to look at; or NONE */
    double gain_s;        /* the most that mending it could take off the undisturbed run's time */
    double noise_s;       /* the sampling error of that. A finding within its noise is dropped */
} Finding;

typedef struct {
    const RunModel *model;
    const FlatProfile *flat;
    GArray *all; /* of Finding, largest gain first */
    GStringChunk *strings;
} Findings;

/* FLAT must outlast the result. */
Findings *findings_new(const FlatProfile *flat);
void findings_free(Findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* Those of a build that has jobs are sentences, added as by words_say. Returns the name of the table that
 * shows most about what holds it up. */
const char *build_find(GPtrArray *findings, const BuildModel *model);

/* ---- For the rules ---- */

/* A text that lasts as long as FINDINGS. */
const char *findings_text(Findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Drops one that is within its noise, or would gain less than 2% of the run. */
void findings_add(Findings *findings, const Finding *finding);

/* The most of the run's time that CPU_NS can have taken, if no one thread has more than LONGEST_NS of it. */
double findings_elapsed_s(const Findings *findings, int64_t cpu_ns, int64_t longest_ns);

/* The sampling error of SECONDS that were estimated from so many SAMPLES. */
double findings_noise_s(const Findings *findings, double seconds, int64_t samples);

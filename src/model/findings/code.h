/* The findings of loops, compilation and libraries. */
#pragma once

#include "model/findings/finding.h"
#include "model/run/function_hosts.h"
#include "model/run/vectors.h"

void find_in_code(Findings *findings);

/* ---- For its rules ---- */

typedef struct {
    Findings *findings;
    const RunModel *model;
    const Run *run;
    const FlatProfile *flat;
    bool *explained; /* by region: a finding on how it was built covers it */
} CodeReview;

/* Of the CPUs that ran REGION; 0 if that is unknown. */
static inline int64_t review_vector_bits(const CodeReview *review, const Region *region)
{
    return function_vector_bits(review->model, region->function);
}

/* The share of all CPU time that NS are. */
double review_pct(const CodeReview *review, int64_t ns);

/* Adds FINDING, which is about NS of CPU time and could save FRACTION of that. */
void review_add(const CodeReview *review, Finding finding, int64_t ns, double fraction);

/* The first marks what it has explained, and the second passes over that. */
void review_builds(CodeReview *review);
void review_loops(const CodeReview *review);

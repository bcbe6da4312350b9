/* The findings in the program's code: how it was built first, since that explains its loops. */
#include "model/findings/code.h"

double review_pct(const CodeReview *review, int64_t ns)
{
    return percent_of(ns, review->model->totals.cpu_ns);
}

void review_add(const CodeReview *review, Finding finding, int64_t ns, double fraction)
{
    const RunTotals *totals = &review->model->totals;
    const Region *region = &review->flat->regions[finding.region];
    const double share = review_pct(review, ns) / 100;

    if (!(share > 0))
        return;

    /* The time is taken to be spread over the threads as the region's own is. */
    const double longest_part = region->cpu_ns > 0 ? region->seconds.max / to_seconds(region->cpu_ns) : 1;

    finding.gain_s = fraction * findings_elapsed_s(review->findings, ns, llround((double)ns * longest_part));
    finding.noise_s =
        findings_noise_s(review->findings, finding.gain_s, llround(share * (double)totals->samples));
    findings_add(review->findings, &finding);
}

void find_in_code(Findings *findings)
{
    const Run *run = findings->model->run;
    g_autofree bool *explained = g_new0(bool, findings->flat->region_count);
    CodeReview review = {findings, findings->model, run, findings->flat, explained};

    review_builds(&review);
    review_loops(&review);
}

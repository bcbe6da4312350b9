#include "model/findings/finding.h"

#include "model/findings/code.h"
#include "model/findings/parallel.h"

enum { SMALLEST_GAIN_PCT = 2 };

/* Of two findings with the same gain, that of the earlier rule comes first. */
static void apply_rules(Findings *findings)
{
    find_in_code(findings);
    find_misplacement(findings);
    find_imbalance(findings);
    find_overheads(findings);
}

const char *findings_text(Findings *findings, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(findings->strings, text);
}

void findings_add(Findings *findings, const Finding *finding)
{
    const double elapsed_s = to_seconds(findings->model->totals.undisturbed_ns);
    Finding kept = *finding;

    kept.gain_s = MIN(elapsed_s, kept.gain_s);
    if (kept.gain_s > kept.noise_s && 100 * kept.gain_s >= SMALLEST_GAIN_PCT * elapsed_s)
        g_array_append_val(findings->all, kept);
}

/* Threads that take turns, or follow each other, hold the run up for longer than any one of them runs. */
double findings_elapsed_s(const Findings *findings, int64_t cpu_ns, int64_t longest_ns)
{
    return fmax(to_seconds(longest_ns), to_seconds(cpu_ns) / run_model_parallelism(findings->model));
}

double findings_noise_s(const Findings *findings, double seconds, int64_t samples)
{
    const int64_t all = findings->model->totals.samples;

    return samples > 0 ? seconds * wilson_error_pct(MIN(samples, all), all) / percent_of(samples, all)
                       : INFINITY;
}

static int compare_gains(gconstpointer first, gconstpointer second)
{
    return COMPARE(((const Finding *)second)->gain_s, ((const Finding *)first)->gain_s);
}

Findings *findings_new(const FlatProfile *flat)
{
    Findings *findings = g_new(Findings, 1);

    *findings =
        (Findings){flat->model, flat, g_array_new(false, false, sizeof(Finding)), g_string_chunk_new(1024)};
    apply_rules(findings);
    g_array_sort(findings->all, compare_gains);
    return findings;
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->all);
    g_string_chunk_free(findings->strings);
    g_free(findings);
}

/* Faults in how a module was built, or in which library was chosen. One change mends all of a module's
 * code, so its time is summed into one finding, at the hottest place. */
#include <inttypes.h>
#include <string.h>

#include "model/findings/code.h"
#include "model/run/memory_bound.h"
#include "model/run/pace.h"

typedef struct {
    const Module *module;
    Id hottest; /* region */
    int64_t ns;
} Culprit;

typedef struct {
    bool (*applies)(const CodeReview *review, const Region *region);
    void (*report)(const CodeReview *review, const Culprit *culprit);
} BuildRule;

static const Function *function_of(const CodeReview *review, const Region *region)
{
    return run_function(review->run, region->function);
}

static const Module *module_of(const CodeReview *review, const Region *region)
{
    return run_module(review->run, function_of(review, region)->module);
}

/* Netlib's own build has a version of three numbers. The libraries that stand in for it have none. */
static bool is_reference_blas(const CodeReview *review, const Region *region)
{
    const char *name = module_of(review, region)->name;

    return g_pattern_match_simple("libblas.so.3.*", name) || g_pattern_match_simple("libblas64.so.3.*", name);
}

static void report_reference_blas(const CodeReview *review, const Culprit *culprit)
{
    const char *evidence =
        findings_text(review->findings, "%.0f%% of the CPU time is in %s, the reference BLAS",
                      review_pct(review, culprit->ns), culprit->module->path);

    review_add(review,
               (Finding){"reference-blas", "Untuned BLAS", evidence,
                         "link OpenBLAS, BLIS or MKL in its place: they block for the caches and use vectors",
                         culprit->hottest},
               culprit->ns, 1);
}

/* The width that an OpenBLAS kernel was written for, by the CPU that ends its name; 0 for any other code. */
static int64_t openblas_kernel_bits(const CodeReview *review, const Region *region)
{
    const Function *function = function_of(review, region);
    const NamedCore *core = architecture_of_function(review->run, region->function)->openblas_cores;

    for (; function->symbol && core->suffix; core++)
        if (g_str_has_suffix(function->symbol, core->suffix))
            return core->vector_bits;
    return 0;
}

/* Only the matrix products are sure to gain: the other kernels mostly wait for memory. */
static bool is_old_blas_kernel(const CodeReview *review, const Region *region)
{
    const Function *function = function_of(review, region);
    const int64_t bits = openblas_kernel_bits(review, region);

    return bits > 0 && bits < review_vector_bits(review, region) && strstr(function->symbol, "mm_kernel");
}

static void report_old_blas_kernel(const CodeReview *review, const Culprit *culprit)
{
    const Region *hottest = &review->flat->regions[culprit->hottest];
    const int64_t widest = review_vector_bits(review, hottest), bits = openblas_kernel_bits(review, hottest);
    const char *evidence = findings_text(review->findings,
                                         "%.0f%% of the CPU time is in OpenBLAS kernels for %" PRId64
                                         "-bit vectors; the CPU has %" PRId64,
                                         review_pct(review, culprit->ns), bits, widest);
    const char *advice = findings_text(
        review->findings, "set OPENBLAS_CORETYPE=%s, or use an OpenBLAS that knows this CPU",
        architecture_of_function(review->run, hottest->function)->words.openblas_core[widest >= 512]);

    /* Fused multiply-adds may double the gain of the width. */
    review_add(review,
               (Finding){"blas-kernel", "BLAS kernels for an older CPU", evidence, advice, culprit->hottest},
               culprit->ns, 1 - (double)bits / (double)widest / 2);
}

/* The last -O counts. A compiler that recorded its options, and no -O among them, did not optimise. */
static bool is_unoptimized(const CodeReview *review, const Region *region)
{
    const Id compilation = function_of(review, region)->compilation;

    if (compilation == NONE || !flat_profile_is_users(review->flat, region))
        return false;

    const char *options = run_compilation(review->run, compilation)->options;
    const char *level = g_strrstr(options, " -O");

    if (level)
        return g_str_has_prefix(level, " -O0");
    return (g_str_has_prefix(options, "GNU ") || strstr(options, "clang version")) && strstr(options, " -g");
}

static void report_unoptimized(const CodeReview *review, const Culprit *culprit)
{
    const char *evidence =
        findings_text(review->findings, "%.0f%% of the CPU time is in code of %s that was compiled at -O0",
                      review_pct(review, culprit->ns), culprit->module->name);

    review_add(review,
               (Finding){"unoptimized", "Built without optimization", evidence,
                         "compile with -O2 or -O3; with CMake, set CMAKE_BUILD_TYPE=RelWithDebInfo",
                         culprit->hottest},
               culprit->ns, 1);
}

/* The instructions tell, so this needs no debug information. */
static bool is_old_vector_code(const CodeReview *review, const Region *region)
{
    if (region->loop == NONE || review_vector_bits(review, region) <= 128 ||
        !flat_profile_is_users(review->flat, region))
        return false;

    const Loop loop = flat_profile_loop(review->flat, region);

    return !loop_is_scalar(&loop) && loop.legacy_vectors > 0 && !loop_waits_for_memory(review->flat, region);
}

static void report_old_vector_code(const CodeReview *review, const Culprit *culprit)
{
    const Region *hottest = &review->flat->regions[culprit->hottest];
    const Architecture *architecture = architecture_of_function(review->flat->model->run, hottest->function);
    const int64_t widest = review_vector_bits(review, hottest);
    const char *evidence = findings_text(
        review->findings,
        "%.0f%% of the CPU time is in loops of %s that use %s; the CPU has %" PRId64 "-bit vectors",
        review_pct(review, culprit->ns), culprit->module->name, architecture->words.legacy_vectors, widest);
    const char *advice =
        g_str_has_prefix(culprit->module->name, "libgromacs")
            ? findings_text(review->findings, "use a GROMACS that was built with -DGMX_SIMD=%s",
                            architecture->words.gromacs_simd[widest >= 512])
            : findings_text(review->findings, "compile with %s, or use a build that was made for this CPU",
                            architecture->words.native_option);

    review_add(review,
               (Finding){"old-instruction-set", "Built for an older CPU", evidence, advice, culprit->hottest},
               culprit->ns, 1 - 128 / (double)widest / 2);
}

static void apply(CodeReview *review, const BuildRule *rule)
{
    const Run *run = review->run;
    const Region *regions = review->flat->regions;
    g_autofree Culprit *culprits = g_new0(Culprit, run->modules->len);

    for (Id id = 0; id < review->flat->region_count; id++) {
        const Region *region = &regions[id];

        if (region->function == NONE || region->exclusive_ns == 0 || review->explained[id] ||
            !rule->applies(review, region))
            continue;

        Culprit *culprit = &culprits[function_of(review, region)->module];

        if (!culprit->module || region->exclusive_ns > regions[culprit->hottest].exclusive_ns)
            culprit->hottest = id;
        culprit->module = module_of(review, region);
        culprit->ns += region->exclusive_ns;
        review->explained[id] = true;
    }
    for (Id module = 0; module < rows_in(run->modules); module++)
        if (culprits[module].module)
            rule->report(review, &culprits[module]);
}

void review_builds(CodeReview *review)
{
    static const BuildRule RULES[] = {
        {is_reference_blas, report_reference_blas},
        {is_old_blas_kernel, report_old_blas_kernel},
        {is_unoptimized, report_unoptimized},
        {is_old_vector_code, report_old_vector_code},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(RULES); i++)
        apply(review, &RULES[i]);
}

/* From a loop's cause to its remedy, and to a forecast of what that gains.
 *
 * A forecast is the share of the loop's time that would be left. Replay measures some remedies nearly as they
 * would be written, and their range is narrow; others depend on the algorithm, and theirs is wide. A loop
 * gets no finding if its cause has no remedy that applies to it. */
#include <inttypes.h>
#include <string.h>

#include "model/efficiency/what_ifs.h"
#include "model/findings/rules.h"

enum { FEW_TRIPS = 4, LONGEST_REMAINDER = 64, LARGEST_STRUCTURE = 512, ADDITION_CYCLES = 3 };

typedef struct {
    const CodeContext *context;
    const Bottleneck *bottleneck;
    Loop loop;
    const Architecture *architecture;
    const char *options; /* of its compiler; "" if they are unknown */
} Candidate;

#define TEXT(candidate, ...) findings_text((candidate)->context->findings, __VA_ARGS__)

/* Without EVIDENCE of its own, the finding has that of the cause. Returns true. */
static bool add_finding(const Candidate *candidate, Finding finding, Forecast left)
{
    const CodeContext *context = candidate->context;
    const Bottleneck *bottleneck = candidate->bottleneck;

    finding.hotspot = (Id)(bottleneck->hotspot - context->flat->hotspots);
    finding.evidence = TEXT(candidate, "it takes %.0f%% of the CPU time, and %s",
                            code_pct(context, bottleneck->ns), finding.evidence ?: bottleneck->evidence);
    code_add_forecast(context, finding, bottleneck->ns, left);
    return true;
}

/* If the core needed these shares of its cycles. */
static Forecast with_core(const Candidate *candidate, double best, double likely, double worst)
{
    const Bottleneck *b = candidate->bottleneck;
    const double core = b->core_cycles.value;

    return (Forecast){bottleneck_with_core(b, best * core) / b->total_cycles,
                      bottleneck_with_core(b, likely * core) / b->total_cycles,
                      bottleneck_with_core(b, worst * core) / b->total_cycles};
}

/* The share of the loop's time that is neither the core's, nor the branches', nor the kernel's. */
static double stalled_share(const Bottleneck *b)
{
    const double busy =
        b->core_cycles.value + fmax(b->branch_cycles.value, 0) + fmax(b->kernel_cycles.value, 0);

    return fmax(0, 1 - busy / b->total_cycles);
}

static Words line_of(const Candidate *candidate, const char *otherwise)
{
    return bottleneck_line(candidate->context->run, candidate->bottleneck, candidate->bottleneck->site,
                           otherwise);
}

/* ---- Options ---- */

static bool has_option(const Candidate *candidate, const char *option)
{
    return strstr(candidate->options, option);
}

static bool has_fast_math(const Candidate *candidate)
{
    return has_option(candidate, " -ffast-math") || has_option(candidate, " -Ofast");
}

/* "compile with OPTIONS, or ", of those that the loop lacks; or "". Its instructions tell whether it was
 * compiled for the CPU. */
static const char *options_to_add(const Candidate *candidate, bool needs_fast_math)
{
    const bool optimizes = has_option(candidate, " -O3") || has_option(candidate, " -Ofast");
    const char *native = candidate->architecture->words.native_option;
    const bool is_native = candidate->loop.legacy_vectors <= 0 || has_option(candidate, native) ||
                           code_vector_bits(candidate->context, candidate->bottleneck->hotspot) <= 128;
    const bool is_fast = !needs_fast_math || has_fast_math(candidate);

    if (optimizes && is_native && is_fast)
        return "";
    return TEXT(candidate, "compile with%s%s%s%s, or ", optimizes ? "" : " -O3", is_native ? "" : " ",
                is_native ? "" : native, is_fast ? "" : " -ffast-math");
}

/* ---- Memory ---- */

/* The loop that walks along the lines of ACCESS. That is the one around it if it was seen to, or if there is
 * no other; "the loop over j" if its line has the head of just one, in C or Fortran. */
static const char *name_outer_loop(const Candidate *candidate, const AccessModel *access)
{
    const Run *run = candidate->context->run;
    const Loop *outer = run_loop(run, candidate->loop.parent);
    const Site *head = outer->site == NONE ? NULL : run_site(run, outer->site);
    const double step = fabs(access->outer_stride);

    if (outer->parent != NONE && !(step > 0 && step <= 64))
        return has_option(candidate, "Fortran") ? "the loop over the array's first index"
                                                : "the loop over the array's contiguous index";

    /* The head of a loop in inlined code may have been given the line of a call. */
    const Id own = candidate->loop.site;
    const bool is_near = head && own != NONE && run_site(run, own)->parent == head->parent &&
                         run_site(run, own)->line >= head->line;

    for (Id id = 0; is_near && id < rows_in(run->source_lines); id++) {
        const SourceLine *line = run_source_line(run, id);

        if (line->file != head->file || line->line != head->line)
            continue;

        g_auto(GStrv) parts =
            g_regex_split_simple("\\b(?:for\\s*\\(|do\\s)[\\w\\s:]*?(\\w{1,30})\\s*=", line->text,
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0);

        if (g_strv_length(parts) == 3)
            return TEXT(candidate, "the loop over %s", parts[1]);
    }
    return "the loop around it";
}

/* An interchange would then make a stride of the stores, which cost more than the loads that it mends. */
static bool stores_along_rows(const Bottleneck *bottleneck)
{
    for (int i = 0; i < bottleneck->access_count; i++)
        if (bottleneck->accesses[i].stores && bottleneck->accesses[i].pattern == PATTERN_UNIT)
            return true;
    return false;
}

/* Whole lines need fewer of them, which prefetchers then foresee; and unit strides allow vectors. */
static bool advise_on_stride(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const Words line = line_of(candidate, "that access");
    const double stalled = stalled_share(b), share = b->culprit->line_share;
    const double core = b->core_cycles.value / b->total_cycles, rest = fmax(0, 1 - stalled - core);
    const char *advice;

    if (fabs(b->culprit->stride) <= LARGEST_STRUCTURE)
        advice = TEXT(candidate, "keep the values that %s uses next to each other, in an array of their own",
                      line.text);
    else if (stores_along_rows(b))
        advice = TEXT(candidate,
                      "keep the loops' order, which suits its stores, and let %s read a transposed copy",
                      line.text);
    else if (candidate->loop.parent != NONE)
        advice = TEXT(candidate, "make %s the inner one, or transpose the array of %s",
                      name_outer_loop(candidate, b->culprit), line.text);
    else
        advice =
            TEXT(candidate, "transpose the array of %s, or work on neighbouring columns together", line.text);
    return add_finding(candidate,
                       (Finding){"strided-access", "Loop wastes most of each cache line", .advice = advice},
                       (Forecast){(rest + core) / 8, rest + 0.6 * core + stalled * share,
                                  rest + core + stalled * (1 + share) / 2});
}

/* Data that mostly come from a cache are blocked already, and a nearer cache would gain little. */
static bool advise_on_bandwidth(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double stalled = stalled_share(b);

    if (b->level != CEILING_MEMORY || b->is_reused)
        return false;
    return add_finding(
        candidate,
        (Finding){"memory-bandwidth", "Loop waits for memory's bandwidth",
                  .advice = TEXT(candidate,
                                 "use the data of %s again while a cache holds them: work in blocks, "
                                 "or fuse it with the next loop over them; or use smaller types",
                                 line_of(candidate, "this loop").text)},
        (Forecast){1 - stalled, 1 - stalled / 2, 1 - stalled / 8});
}

static bool advise_on_latency(const Candidate *candidate)
{
    const double stalled = stalled_share(candidate->bottleneck);

    return add_finding(
        candidate,
        (Finding){"memory-latency", "Loop waits for scattered loads",
                  .advice = TEXT(candidate,
                                 "store the data of %s in the order of their use: sort the indices, "
                                 "renumber the elements, or keep them in one array",
                                 line_of(candidate, "that access").text)},
        (Forecast){(1 - stalled) / 2, 1 - 0.85 * stalled, 1 - stalled / 3});
}

static bool advise_on_sharing(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double stalled = isnan(b->cycles.value) ? 0.6 : stalled_share(b);
    const Words line = line_of(candidate, "that access");

    return add_finding(
        candidate,
        b->shares_falsely
            ? (Finding){"false-sharing", "Threads write to one cache line",
                        .advice = TEXT(
                            candidate,
                            "keep each thread's value of %s in a local variable, or 128 bytes from the next",
                            line.text)}
            : (Finding){"true-sharing", "Threads update the same variable",
                        .advice = TEXT(candidate,
                                       "give each thread its own value at %s, and combine them at the end, "
                                       "as a reduction does",
                                       line.text)},
        (Forecast){(1 - stalled) / 4, 1 - stalled, 1 - stalled / 2});
}

/* ---- The core ---- */

static bool advise_on_branches(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double missed = b->branch_cycles.value / b->total_cycles;
    const char *advice =
        candidate->loop.paths == 1 && candidate->loop.calls == 0
            ? "give its entries the same number of trips, by padding them or by sorting them by length"
            : TEXT(
                  candidate,
                  "sort the data by the outcome of %s, or compute both sides and select one without a branch",
                  line_of(candidate, "that branch").text);

    return add_finding(candidate,
                       (Finding){"branch-misses", "Loop mispredicts its branches", .advice = advice},
                       (Forecast){(1 - missed) / 3, 1 - missed, 1 - missed / 3});
}

static double freed_share(const Bottleneck *bottleneck)
{
    return bottleneck->freed_cycles / bottleneck->core_cycles.value;
}

/* Only a reduction may be reordered. Any other chain stays, and the most to be had is to run several. */
static bool advise_on_dependency(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double freed = isnan(b->freed_cycles) ? 0.5 : freed_share(b);

    /* No variant takes a sum out of memory. In a register, it waits for one addition. */
    const double in_register =
        fmin(freed, fmax(ADDITION_CYCLES, (double)candidate->loop.instructions / 4) / b->core_cycles.value);

    if (b->culprit && b->culprit->atomic)
        return add_finding(
            candidate,
            (Finding){"atomic-update", "Loop waits for an atomic update",
                      .advice = TEXT(
                          candidate,
                          "collect the updates of %s in local variables, and apply them once after the loop",
                          line_of(candidate, "that access").text)},
            with_core(candidate, 0.02, 0.2, 0.6));
    if (b->culprit)
        return add_finding(
            candidate,
            (Finding){"pointer-chase", "Loop follows a chain of pointers",
                      .advice =
                          TEXT(candidate, "keep the elements of %s in an array, and step through it by index",
                               line_of(candidate, "that access").text)},
            with_core(candidate, 0.1, 0.5, 0.9));
    if (b->carried == CARRIED_STORED_SUM)
        return add_finding(
            candidate,
            (Finding){"stored-sum", "Loop keeps its sum in memory",
                      .advice =
                          TEXT(candidate, "add up in a local variable at %s, and store that after the loop",
                               line_of(candidate, "the sum").text)},
            with_core(candidate, in_register / 3, in_register, (1 + in_register) / 2));
    if (b->carried == CARRIED_REDUCTION)
        return add_finding(
            candidate,
            (Finding){"addition-chain", "Loop waits for a running sum",
                      .advice =
                          TEXT(candidate,
                               "keep several partial sums at %s, or allow that with %somp simd reduction",
                               line_of(candidate, "the addition").text,
                               has_fast_math(candidate) ? "" : "-ffast-math or ")},
            with_core(candidate, freed / 8, freed, (1 + freed) / 2));
    return add_finding(
        candidate,
        (Finding){"recurrence", "Loop waits for its previous iteration",
                  .advice = TEXT(candidate,
                                 "run several independent chains side by side, such as other rows, "
                                 "or move work out of the chain through %s",
                                 line_of(candidate, "its iterations").text)},
        with_core(candidate, freed / 2, (1 + 2 * freed) / 3, (3 + freed) / 4));
}

static bool advise_on_division(const Candidate *candidate)
{
    const double freed = freed_share(candidate->bottleneck);

    return add_finding(
        candidate,
        (Finding){"division-bound", "Loop is bound by division",
                  .advice =
                      loop_flops(&candidate->loop) == 0
                          ? "make the divisor a constant or a power of two, or wrap around with a comparison"
                          : "multiply by a reciprocal that is computed once, combine divisions, or compare "
                            "squares"},
        with_core(candidate, 0.6 * freed, freed, (1 + freed) / 2));
}

static bool advise_on_subnormals(const Candidate *candidate)
{
    const double freed = freed_share(candidate->bottleneck);

    return add_finding(
        candidate,
        (Finding){"subnormals", "Loop computes on subnormal numbers",
                  .advice =
                      TEXT(candidate, "set tiny values to zero, or have the CPU do so: %s",
                           has_fast_math(candidate) ? "link with -ffast-math too" : "link with -ffast-math")},
        with_core(candidate, 0.7 * freed, freed, (1 + 2 * freed) / 3));
}

/* The samples show this without a replay. */
static bool calls_scalar_libm(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double libm = ratio_of((double)b->libm_ns, (double)b->ns);
    const bool allows_vectors = b->carried <= CARRIED_REDUCTION;
    const char *options = allows_vectors ? options_to_add(candidate, true) : "";

    if (!(libm > 1.0 / 3))
        return false;
    return add_finding(candidate,
                       (Finding){"scalar-libm", "Loop calls scalar libm",
                                 TEXT(candidate, "spends %.0f%% of that in %s, one value at a time",
                                      100 * libm, b->callee ?: "libm"),
                                 TEXT(candidate, "%s%shoist or tabulate the calls",
                                      *options ? "for vector versions, " : "", options)},
                       (Forecast){(1 - libm) / 4, 1 - 0.7 * libm, 1 - libm / 3});
}

/* Inlining spares the call and what is saved around it, which tells only if the callee is short. */
static bool advise_on_calls(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const double spared = fmin(0.6, 5 * (double)candidate->loop.calls / b->total_cycles);

    return spared >= 0.15 && !isnan(b->total_cycles) &&
           add_finding(
               candidate,
               (Finding){"short-calls", "Loop calls a short function",
                         .advice = TEXT(candidate, "let the compiler inline %s: define it in the same file%s",
                                        b->callee ?: "it",
                                        has_option(candidate, " -flto") ? ", and call it directly"
                                                                        : ", or compile with -flto")},
               (Forecast){(1 - spared) / 3, 1 - spared, 1 - spared / 3});
}

/* ---- A busy core ---- */

/* The widest vector body of the same source loop, and in *NS the time of them all; or NULL. */
static const Loop *find_vector_body(const Candidate *candidate, int64_t *ns)
{
    const CodeContext *context = candidate->context;
    const Loop *body = NULL;

    *ns = 0;
    for (Id id = candidate->loop.source_loop; id != NONE && id < rows_in(context->run->loops); id++) {
        const Loop *loop = run_loop(context->run, id);

        if (loop->function != candidate->loop.function)
            break;
        if (loop->source_loop == candidate->loop.source_loop && loop->part == PART_VECTOR_BODY) {
            *ns += context->flat->loop_ns[id];
            body = !body || loop->bytes > body->bytes ? loop : body;
        }
    }
    return body;
}

/* A load that finds the loop's own store only because it is made anew in each iteration is no dependence. */
static bool allows_vector_body(const Bottleneck *b)
{
    for (int i = 0; b->cause == CAUSE_THROUGHPUT && b->carried == CARRIED_IN_MEMORY && i < b->access_count;
         i++)
        if (b->accesses[i].pattern == PATTERN_INVARIANT && !b->accesses[i].on_stack && !b->accesses[i].stores)
            return true;
    return b->carried <= CARRIED_REDUCTION;
}

/* A compiler that cannot rule out an overlap of arrays keeps a scalar version, and tests at run time. */
static bool misses_vector_body(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    int64_t body_ns;
    const Loop *body = find_vector_body(candidate, &body_ns);

    if (!body || candidate->loop.part == PART_VECTOR_BODY || body_ns >= b->hotspot->cpu_ns ||
        !allows_vector_body(b))
        return false;
    if (b->trips <= LONGEST_REMAINDER)
        return add_finding(
            candidate,
            (Finding){"remainder-loop", "Time goes to a remainder loop",
                      TEXT(candidate, "is the remainder of a vector loop whose body takes only %.0f%%",
                           code_pct(candidate->context, body_ns)),
                      "make the loop longer, or pad its length to a multiple of the vector body's step"},
            with_core(candidate, 0.05, 0.4, 0.8));

    const double lanes = fmax(2, ratio_of((double)body->bytes, (double)candidate->loop.bytes));
    const double left = fmin(0.7, 2 / lanes);

    return add_finding(
        candidate,
        (Finding){"unused-vector-body", "Loop's vector body never runs",
                  "has a vector body, but its test for overlapping arrays chooses the scalar version",
                  "load what the loop does not change into local variables before it; if the arrays "
                  "cannot overlap, say so with restrict or omp simd"},
        with_core(candidate, left / 3, left, fmin(0.9, 2.5 * left)));
}

static bool is_bound_by_gathers(const Candidate *candidate)
{
    const Loop *loop = &candidate->loop;

    if (loop->paths > 2 || loop->gathers * SLOW_INSTRUCTION_COST < loop->instructions)
        return false;
    return add_finding(
        candidate,
        (Finding){"gather-bound", "Loop is bound by gathers",
                  TEXT(candidate, "has a gather or scatter in %" PRId64 " of its %" PRId64 " instructions",
                       loop->gathers, loop->instructions),
                  "store the data in the order of its use, so that vectors load from consecutive addresses"},
        with_core(candidate, 0.05, 0.25, 0.6));
}

/* A loop that seldom repeats is a test in disguise, and one of many paths does not unroll. */
static bool has_few_trips(const Candidate *candidate)
{
    const double trips = candidate->bottleneck->trips;
    const Loop *loop = &candidate->loop;

    if (!(trips >= 1.5 && trips <= FEW_TRIPS) || loop->instructions > 2 * SLOW_INSTRUCTION_COST ||
        loop->paths > 2 || loop->part == PART_REMAINDER)
        return false;
    return add_finding(
        candidate,
        (Finding){"few-trips", "Loop has very few trips",
                  TEXT(candidate, "makes only %.1f trips each time that it is entered", trips),
                  "make its length a constant, so that it is unrolled, or put a longer loop innermost"},
        with_core(candidate, 0.1, 0.5, 0.85));
}

static bool has_unit_strides(const Bottleneck *bottleneck)
{
    for (int i = 0; i < bottleneck->access_count; i++)
        if (bottleneck->accesses[i].pattern > PATTERN_UNIT)
            return false;
    return true;
}

/* A sum down a column is slow even in L1. Along the rows, its additions are independent and fill vectors. */
static bool sums_down_a_column(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;

    if (candidate->loop.parent == NONE ||
        (b->carried != CARRIED_REDUCTION && b->carried != CARRIED_STORED_SUM))
        return false;
    for (const AccessModel *access = b->accesses; access < b->accesses + b->access_count; access++) {
        if (!(fabs(access->stride) > LARGEST_STRUCTURE && fabs(access->outer_stride) == access->bytes))
            continue;

        const Words line = bottleneck_line(candidate->context->run, b, access->site, "an access");

        return add_finding(
            candidate,
            (Finding){"strided-access", "Loop sums down a column",
                      TEXT(candidate, "%s walks %.0f bytes a step, which rules out vectors: %s", line.text,
                           fabs(access->stride), b->evidence),
                      TEXT(candidate, "make %s the inner one, with an array of sums",
                           name_outer_loop(candidate, access))},
            with_core(candidate, 0.1, 0.4, 0.8));
    }
    return false;
}

/* The what-ifs' estimate is the likely one. Fused multiply-adds may double it, and shuffles eat half. */
static bool lacks_vectors(const Candidate *candidate)
{
    const Bottleneck *b = candidate->bottleneck;
    const Loop *loop = &candidate->loop;
    const WhatIf what_if = what_if_of_loop(candidate->context->flat, b);
    const double core = what_if.core_share[IF_FULLY];
    const Forecast left = with_core(candidate, core / 2, core, loop->paths > 1 ? 1 : (1 + 2 * core) / 3);
    const int64_t widest = code_vector_bits(candidate->context, b->hotspot);
    const char *width = TEXT(candidate, "%s%" PRId64, candidate->architecture->words.width_option, widest);

    if (!(core < 1) || loop->part == PART_REMAINDER || loop->paths > 2 || loop->calls > 0 ||
        !has_unit_strides(b))
        return false;
    if (loop_is_scalar(loop))
        return add_finding(candidate,
                           (Finding){"scalar-loop", "Loop is not vectorized",
                                     TEXT(candidate, "its arithmetic is scalar: %s", b->evidence),
                                     TEXT(candidate,
                                          "%smark it with restrict or omp simd; gcc's -fopt-info-vec-missed "
                                          "tells what is in the way",
                                          options_to_add(candidate, b->carried == CARRIED_REDUCTION))},
                           left);
    return add_finding(
        candidate,
        (Finding){"narrow-vectors", "Loop uses part of the vector width",
                  TEXT(candidate, "computes on %" PRId64 " of the CPU's %" PRId64 " bits: %s",
                       loop->vector_bits, widest, b->evidence),
                  has_option(candidate, width)
                      ? "see what holds them narrow: a target attribute, simdlen or intrinsics"
                      : TEXT(candidate, "compile it for this CPU with %s, and measure: not every CPU gains",
                             width)},
        (Forecast){left.best, left.likely, 1});
}

static bool advise_on_throughput(const Candidate *candidate)
{
    return candidate->bottleneck->hotspot->first_child == NONE &&
           (has_few_trips(candidate) || lacks_vectors(candidate));
}

/* Page faults have one finding for the whole run. */
static void advise(const Candidate *candidate)
{
    static bool (*const RULES[CAUSE_COUNT])(const Candidate *) = {
        [CAUSE_STRIDE] = advise_on_stride,         [CAUSE_BANDWIDTH] = advise_on_bandwidth,
        [CAUSE_LATENCY] = advise_on_latency,       [CAUSE_SHARING] = advise_on_sharing,
        [CAUSE_BRANCHES] = advise_on_branches,     [CAUSE_DEPENDENCY] = advise_on_dependency,
        [CAUSE_DIVISION] = advise_on_division,     [CAUSE_THROUGHPUT] = advise_on_throughput,
        [CAUSE_SUBNORMALS] = advise_on_subnormals, [CAUSE_CALLS] = advise_on_calls,
    };
    const Cause cause = candidate->bottleneck->cause;
    const bool vectors_help =
        cause == CAUSE_THROUGHPUT || cause == CAUSE_DIVISION || cause == CAUSE_DEPENDENCY;

    if (calls_scalar_libm(candidate) ||
        (vectors_help && (misses_vector_body(candidate) || is_bound_by_gathers(candidate) ||
                          (cause != CAUSE_DIVISION && sums_down_a_column(candidate)))))
        return;
    if (RULES[cause])
        RULES[cause](candidate);
}

void find_slow_loops(const CodeContext *context)
{
    const Bottlenecks *all = context->model->bottlenecks;
    const Run *run = context->run;

    for (guint i = 0; i < all->loops->len; i++) {
        const Bottleneck *bottleneck = bottlenecks_nth(all, i);
        const Hotspot *hotspot = bottleneck->hotspot;
        const Id compilation = run_function(run, hotspot->function)->compilation;

        if (!context->explained[hotspot - context->flat->hotspots] &&
            flat_profile_is_users(context->flat, hotspot))
            advise(&(Candidate){context, bottleneck, flat_profile_loop(context->flat, hotspot),
                                architecture_of_function(run, hotspot->function),
                                compilation == NONE ? "" : run_compilation(run, compilation)->options});
    }
}

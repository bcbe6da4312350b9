/* What holds a hot loop back. The rules are tried from the most telling to the most general, and the first
 * that fits is the loop's only finding. Its gain is the loop's measured time, less the least that the mended
 * loop would need. */
#include <inttypes.h>
#include <string.h>

#include "views/findings/code.h"
#include "views/run/memory_bound.h"
#include "views/x86/pace.h"

enum { FEW_TRIPS = 4, FEW_SUMS = 2 };

/* In cycles, on the slowest cores. Time beyond this has another cause. */
enum { SLOWEST_DIVISION = 45 };

/* A core looks about this far ahead, and so works on several short entries of a loop at once. */
enum { OVERLAPPED_INSTRUCTIONS = 100 };

typedef struct {
    int64_t ns;
    const char *callee; /* of the call that took longest */
    int64_t callee_ns;
} LibmTime;

typedef struct {
    const CodeReview *review;
    Id id;
    const Region *region;
    Loop loop;
    Pace pace;
    const LibmTime *libm;
} Suspect;

/* Returns whether the rule fits. */
typedef bool LoopRule(const Suspect *suspect);

#define TEXT(suspect, ...) findings_text((suspect)->review->findings, __VA_ARGS__)

/* What is left of the loop's own time if an iteration takes CYCLES. Without counts, nothing is sure to be. */
static double ns_at(const Suspect *suspect, double cycles)
{
    const double share = cycles / suspect->pace.measured;

    return isnan(share) ? 0 : fmin(share, 1) * (double)suspect->region->exclusive_ns;
}

/* The same if it runs up to SPEEDUP times as fast. */
static double ns_when_faster(const Suspect *suspect, double speedup)
{
    return fmax((double)suspect->region->exclusive_ns / speedup, ns_at(suspect, suspect->pace.at_best));
}

/* The finding is about NS of CPU time, of which LEFT_NS would remain. FAULT completes "it takes 40% of the
 * CPU time, and". */
static bool accuse(const Suspect *suspect, Finding finding, const char *fault, int64_t ns, double left_ns)
{
    finding.region = suspect->id;
    finding.evidence =
        TEXT(suspect, "it takes %.0f%% of the CPU time, and %s", review_pct(suspect->review, ns), fault);
    review_add(suspect->review, finding, ns, 1 - left_ns / (double)ns);
    return true;
}

/* Short loops cost the code around them too, which sets up each entry. Beside a hotter loop that stays as it
 * is, that code would stay too. */
static int64_t ns_with_setup(const Suspect *suspect)
{
    const Region *around = &suspect->review->coverage->regions[suspect->region->parent];
    const bool owns_setup = around->first_child == suspect->id || suspect->loop.part == PART_REMAINDER;

    return suspect->region->cpu_ns + (owns_setup ? around->exclusive_ns : 0);
}

/* With more paths than an `if` has, the slow instructions may be on one that is seldom taken. */
static bool is_dominated_by(const Suspect *suspect, int64_t slow_instructions)
{
    return suspect->loop.paths <= 2 &&
           slow_instructions * SLOW_INSTRUCTION_COST >= suspect->loop.instructions;
}

static bool calls_scalar_libm(const Suspect *suspect)
{
    const LibmTime *libm = suspect->libm;
    const int64_t ns = libm->ns + suspect->region->exclusive_ns;

    if (libm->ns <= suspect->region->exclusive_ns / 2)
        return false;
    return accuse(
        suspect,
        (Finding){"scalar-libm", "Loop calls scalar libm",
                  .advice = "get vector versions with -O3 -ffast-math -march=native, or hoist the calls"},
        TEXT(suspect, "spends %.0f%% of that in %s, one value at a time", percent_of(libm->ns, ns),
             libm->callee ?: "libm"),
        ns, ns_at(suspect, suspect->pace.at_best));
}

static bool stays_in_remainder(const Suspect *suspect)
{
    const CodeReview *review = suspect->review;
    int64_t body_ns = 0;

    if (suspect->loop.part != PART_REMAINDER || suspect->loop.source_loop == NONE)
        return false;
    for (Id id = suspect->loop.source_loop; id < rows_in(review->run->loops); id++) {
        const Loop *loop = run_loop(review->run, id);

        if (loop->function != suspect->loop.function)
            break;
        if (loop->source_loop == suspect->loop.source_loop && loop->part == PART_VECTOR_BODY)
            body_ns += review->coverage->loop_ns[id];
    }
    if (body_ns >= suspect->region->cpu_ns)
        return false;
    return accuse(
        suspect,
        (Finding){"remainder-loop", "Time goes to a remainder loop",
                  .advice =
                      "make the loop longer, or pad its length to a multiple of the vector body's step"},
        TEXT(suspect, "is the remainder of a vector loop whose body takes only %.0f%%",
             review_pct(review, body_ns)),
        ns_with_setup(suspect), ns_at(suspect, suspect->pace.at_best));
}

static bool has_few_trips(const Suspect *suspect)
{
    const double trips = operations_trips(&suspect->region->exclusive);
    const bool is_short = trips * (double)suspect->loop.instructions <= OVERLAPPED_INSTRUCTIONS;

    /* A loop that seldom repeats is a test in disguise, and one of many paths does not unroll. */
    if (!(trips >= 1.5 && trips <= FEW_TRIPS) || !is_short || suspect->loop.paths > 2 ||
        suspect->loop.part == PART_REMAINDER)
        return false;
    return accuse(
        suspect,
        (Finding){"few-trips", "Loop has very few trips",
                  .advice =
                      "make its length a constant, so that it is unrolled, or put a longer loop innermost"},
        TEXT(suspect, "makes only %.1f trips each time that it is entered", trips), ns_with_setup(suspect),
        ns_at(suspect, suspect->pace.at_best));
}

static bool is_bound_by_division(const Suspect *suspect)
{
    const int64_t slow = suspect->loop.divisions + suspect->loop.square_roots;

    if (!is_dominated_by(suspect, slow))
        return false;
    return accuse(
        suspect,
        (Finding){
            "division-bound", "Loop is bound by division",
            .advice =
                "multiply by a reciprocal that is computed once, combine divisions, or compare squares"},
        TEXT(suspect, "has a division or square root in %" PRId64 " of its %" PRId64 " instructions", slow,
             suspect->loop.instructions),
        suspect->region->cpu_ns,
        ns_at(suspect,
              fmax(suspect->pace.in_place, suspect->pace.measured - (double)(slow * SLOWEST_DIVISION))));
}

static bool is_bound_by_gathers(const Suspect *suspect)
{
    if (!is_dominated_by(suspect, suspect->loop.gathers))
        return false;
    return accuse(
        suspect,
        (Finding){
            "gather-bound", "Loop is bound by gathers",
            .advice =
                "store the data in the order of its use, so that vectors load from consecutive addresses"},
        TEXT(suspect, "has a gather or scatter in %" PRId64 " of its %" PRId64 " instructions",
             suspect->loop.gathers, suspect->loop.instructions),
        suspect->region->cpu_ns, ns_at(suspect, suspect->pace.at_best));
}

/* A loop that outruns its chain overlaps the sums of several entries, and one that is far slower waits for
 * something else. A core that is shared may take twice the cycles. */
static bool keeps_pace_with(const Suspect *suspect, int chain)
{
    const double cycles = suspect->pace.measured / chain;
    const double trips = operations_trips(&suspect->region->exclusive);

    if (isnan(cycles))
        return !loop_waits_for_memory(suspect->review->coverage, suspect->region);
    return trips * (double)suspect->loop.instructions > OVERLAPPED_INSTRUCTIONS && cycles >= 1 &&
           cycles <= 2 * PACE_SLOWEST_ADDITION;
}

static bool is_bound_by_chain(const Suspect *suspect)
{
    const LoopCode *code = pace_loop_code(suspect->review->coverage, suspect->region);

    if (!is_dominated_by(suspect, code->chain) || code->additions > FEW_SUMS * code->chain ||
        !keeps_pace_with(suspect, code->chain))
        return false;
    return accuse(
        suspect,
        (Finding){"addition-chain", "Loop waits for a running sum",
                  .advice =
                      "keep several partial sums, or allow that with -ffast-math or omp simd reduction"},
        "each addition to its sum waits for the one before", suspect->region->cpu_ns,
        ns_at(suspect, suspect->pace.at_best));
}

static bool is_scalar(const Suspect *suspect)
{
    const Loop *loop = &suspect->loop;
    const int64_t flops = loop_flops(loop);
    const double counted_pct = operations_vector_pct(&suspect->region->exclusive);
    const double lanes = loop_lanes(loop, review_vector_bits(suspect->review, suspect->region) ?: 512);

    if (!loop_is_arithmetic(loop) || !loop_is_scalar(loop) || loop->part == PART_REMAINDER ||
        loop_waits_for_memory(suspect->review->coverage, suspect->region))
        return false;
    return accuse(suspect,
                  (Finding){"scalar-loop", "Loop is not vectorized",
                            .advice = "-O3 -march=native, restrict or omp simd; gcc's -fopt-info-vec-missed "
                                      "tells what is in the way"},
                  TEXT(suspect, "%.0f%% of its arithmetic is scalar",
                       100 - (isnan(counted_pct) ? percent_of(loop->vector_flops, flops) : counted_pct)),
                  suspect->region->cpu_ns, ns_when_faster(suspect, 2 * lanes)); /* with fused multiply-adds */
}

static bool has_narrow_vectors(const Suspect *suspect)
{
    const Loop *loop = &suspect->loop;
    const int64_t widest = review_vector_bits(suspect->review, suspect->region);

    if (loop->vector_flops == 0 || loop->vector_bits >= widest || loop->part == PART_REMAINDER ||
        loop_waits_for_memory(suspect->review->coverage, suspect->region))
        return false;
    return accuse(
        suspect,
        (Finding){"narrow-vectors", "Loop uses part of the vector width",
                  .advice = TEXT(suspect,
                                 "compile with -march=native -mprefer-vector-width=%" PRId64
                                 ", and measure: not every CPU gains",
                                 widest)},
        TEXT(suspect, "computes on %" PRId64 " of the CPU's %" PRId64 " bits", loop->vector_bits, widest),
        suspect->region->cpu_ns, ns_when_faster(suspect, (double)widest / (double)loop->vector_bits));
}

static bool is_in_libm(const Run *run, Id stack)
{
    const Location *location = run_location(run, run_stack(run, stack)->location);
    const char *name = run_module(run, run_function(run, location->function)->module)->name;

    return g_str_has_prefix(name, "libm.so") || g_str_has_prefix(name, "libm-2");
}

/* By region: the time in libm of the calls that it makes itself. The caller frees it. */
static LibmTime *measure_libm(const CodeReview *review)
{
    const Run *run = review->run;
    LibmTime *times = g_new0(LibmTime, review->coverage->region_count);
    g_autofree int64_t *stack_ns = g_new0(int64_t, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);

        if (run_view_counts(review->view, time->thread) && is_in_libm(run, time->stack))
            stack_ns[time->stack] += time->user_ns;
    }
    for (Id id = rows_in(run->stacks) - 1; id >= 0; id--) {
        const Stack *stack = run_stack(run, id);

        if (stack_ns[id] == 0)
            continue;
        if (is_in_libm(run, id)) {
            if (stack->parent != NONE)
                stack_ns[stack->parent] += stack_ns[id];
            continue;
        }

        LibmTime *time = &times[coverage_region_at(review->coverage, id)];

        time->ns += stack_ns[id];
        if (stack_ns[id] > time->callee_ns)
            *time = (LibmTime){time->ns, run_location(run, stack->location)->callee, stack_ns[id]};
    }
    return times;
}

static void judge(const Suspect *suspect)
{
    static LoopRule *const INNERMOST_RULES[] = {
        stays_in_remainder, is_bound_by_division, is_bound_by_gathers, has_few_trips, is_bound_by_chain,
        is_scalar,          has_narrow_vectors,
    };
    const Region *region = suspect->region;

    if (calls_scalar_libm(suspect))
        return;
    /* The other rules read the loop's own instructions, so the time must be in those. */
    if (region->first_child != NONE || region->with_callees_ns > 2 * region->cpu_ns ||
        2 * region->kernel_ns > region->cpu_ns)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(INNERMOST_RULES); i++)
        if (INNERMOST_RULES[i](suspect))
            return;
}

void review_loops(const CodeReview *review)
{
    g_autofree LibmTime *libm = measure_libm(review);

    for (Id id = 0; id < review->coverage->region_count; id++) {
        const Region *region = &review->coverage->regions[id];

        if (region->loop != NONE && region->with_callees_ns > 0 && !review->explained[id] &&
            coverage_is_users(review->coverage, region) &&
            coverage_loop(review->coverage, region).unknown_instructions == 0)
            judge(&(Suspect){review, id, region, coverage_loop(review->coverage, region),
                             pace_of_loop(review->coverage, region), &libm[id]});
    }
}

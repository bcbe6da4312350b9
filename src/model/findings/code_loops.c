/* What holds a hot loop back. The rules are tried from the most telling to the most general, and the first
 * that fits is the loop's only finding. Its gain is the loop's measured time, less the least that the mended
 * loop would need. */
#include <inttypes.h>
#include <string.h>

#include "model/findings/rules.h"
#include "model/run/memory_bound.h"
#include "model/run/pace.h"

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
    const CodeContext *context;
    Id id;
    const Hotspot *hotspot;
    Loop loop;
    Pace pace;
    const LibmTime *libm;
} Candidate;

/* Returns whether the rule fits. */
typedef bool LoopRule(const Candidate *candidate);

#define TEXT(candidate, ...) findings_text((candidate)->context->findings, __VA_ARGS__)

/* What is left of the loop's own time if an iteration takes CYCLES. Without counts, nothing is sure to be. */
static double ns_at(const Candidate *candidate, double cycles)
{
    const double share = cycles / candidate->pace.measured;

    return isnan(share) ? 0 : fmin(share, 1) * (double)candidate->hotspot->exclusive_ns;
}

/* The same if it runs up to SPEEDUP times as fast. */
static double ns_when_faster(const Candidate *candidate, double speedup)
{
    return fmax((double)candidate->hotspot->exclusive_ns / speedup,
                ns_at(candidate, candidate->pace.at_best));
}

/* The finding is about NS of CPU time, of which LEFT_NS would remain. FAULT completes "it takes 40% of the
 * CPU time, and". */
static bool add_finding(const Candidate *candidate, Finding finding, const char *fault, int64_t ns,
                        double left_ns)
{
    finding.hotspot = candidate->id;
    finding.evidence =
        TEXT(candidate, "it takes %.0f%% of the CPU time, and %s", code_pct(candidate->context, ns), fault);
    code_add_finding(candidate->context, finding, ns, 1 - left_ns / (double)ns);
    return true;
}

/* Short loops cost the code around them too, which sets up each entry. Beside a hotter loop that stays as it
 * is, that code would stay too. */
static int64_t ns_with_setup(const Candidate *candidate)
{
    const Hotspot *around = &candidate->context->flat->hotspots[candidate->hotspot->parent];
    const bool owns_setup = around->first_child == candidate->id || candidate->loop.part == PART_REMAINDER;

    return candidate->hotspot->cpu_ns + (owns_setup ? around->exclusive_ns : 0);
}

/* With more paths than an `if` has, the slow instructions may be on one that is seldom taken. */
static const Architecture *architecture_of(const Candidate *candidate)
{
    return architecture_of_function(candidate->context->flat->model->run, candidate->hotspot->function);
}

static bool is_dominated_by(const Candidate *candidate, int64_t slow_instructions)
{
    return candidate->loop.paths <= 2 &&
           slow_instructions * SLOW_INSTRUCTION_COST >= candidate->loop.instructions;
}

static bool calls_scalar_libm(const Candidate *candidate)
{
    const LibmTime *libm = candidate->libm;
    const int64_t ns = libm->ns + candidate->hotspot->exclusive_ns;

    if (libm->ns <= candidate->hotspot->exclusive_ns / 2)
        return false;
    return add_finding(
        candidate,
        (Finding){"scalar-libm", "Loop calls scalar libm",
                  .advice = TEXT(candidate, "get vector versions with -O3 -ffast-math %s, or hoist the calls",
                                 architecture_of(candidate)->words.native_option)},
        TEXT(candidate, "spends %.0f%% of that in %s, one value at a time", percent_of(libm->ns, ns),
             libm->callee ?: "libm"),
        ns, ns_at(candidate, candidate->pace.at_best));
}

static bool stays_in_remainder(const Candidate *candidate)
{
    const CodeContext *context = candidate->context;
    int64_t body_ns = 0;

    if (candidate->loop.part != PART_REMAINDER || candidate->loop.source_loop == NONE)
        return false;
    for (Id id = candidate->loop.source_loop; id < rows_in(context->run->loops); id++) {
        const Loop *loop = run_loop(context->run, id);

        if (loop->function != candidate->loop.function)
            break;
        if (loop->source_loop == candidate->loop.source_loop && loop->part == PART_VECTOR_BODY)
            body_ns += context->flat->loop_ns[id];
    }
    if (body_ns >= candidate->hotspot->cpu_ns)
        return false;
    return add_finding(
        candidate,
        (Finding){"remainder-loop", "Time goes to a remainder loop",
                  .advice =
                      "make the loop longer, or pad its length to a multiple of the vector body's step"},
        TEXT(candidate, "is the remainder of a vector loop whose body takes only %.0f%%",
             code_pct(context, body_ns)),
        ns_with_setup(candidate), ns_at(candidate, candidate->pace.at_best));
}

static bool has_few_trips(const Candidate *candidate)
{
    const double trips = operations_trips(&candidate->hotspot->exclusive);
    const bool is_short = trips * (double)candidate->loop.instructions <= OVERLAPPED_INSTRUCTIONS;

    /* A loop that seldom repeats is a test in disguise, and one of many paths does not unroll. */
    if (!(trips >= 1.5 && trips <= FEW_TRIPS) || !is_short || candidate->loop.paths > 2 ||
        candidate->loop.part == PART_REMAINDER)
        return false;
    return add_finding(
        candidate,
        (Finding){"few-trips", "Loop has very few trips",
                  .advice =
                      "make its length a constant, so that it is unrolled, or put a longer loop innermost"},
        TEXT(candidate, "makes only %.1f trips each time that it is entered", trips),
        ns_with_setup(candidate), ns_at(candidate, candidate->pace.at_best));
}

static bool is_bound_by_division(const Candidate *candidate)
{
    const int64_t slow = candidate->loop.divisions + candidate->loop.square_roots;

    if (!is_dominated_by(candidate, slow))
        return false;
    return add_finding(
        candidate,
        (Finding){
            "division-bound", "Loop is bound by division",
            .advice =
                "multiply by a reciprocal that is computed once, combine divisions, or compare squares"},
        TEXT(candidate, "has a division or square root in %" PRId64 " of its %" PRId64 " instructions", slow,
             candidate->loop.instructions),
        candidate->hotspot->cpu_ns,
        ns_at(candidate,
              fmax(candidate->pace.in_place, candidate->pace.measured - (double)(slow * SLOWEST_DIVISION))));
}

static bool is_bound_by_gathers(const Candidate *candidate)
{
    if (!is_dominated_by(candidate, candidate->loop.gathers))
        return false;
    return add_finding(
        candidate,
        (Finding){
            "gather-bound", "Loop is bound by gathers",
            .advice =
                "store the data in the order of its use, so that vectors load from consecutive addresses"},
        TEXT(candidate, "has a gather or scatter in %" PRId64 " of its %" PRId64 " instructions",
             candidate->loop.gathers, candidate->loop.instructions),
        candidate->hotspot->cpu_ns, ns_at(candidate, candidate->pace.at_best));
}

/* A loop that outruns its chain overlaps the sums of several entries, and one that is far slower waits for
 * something else. A core that is shared may take twice the cycles. */
static bool keeps_pace_with(const Candidate *candidate, int64_t chain)
{
    const double cycles = candidate->pace.measured / chain;
    const double trips = operations_trips(&candidate->hotspot->exclusive);

    if (isnan(cycles))
        return !loop_waits_for_memory(candidate->context->flat, candidate->hotspot);
    return trips * (double)candidate->loop.instructions > OVERLAPPED_INSTRUCTIONS && cycles >= 1 &&
           cycles <= 2 * PACE_SLOWEST_ADDITION;
}

static bool is_bound_by_chain(const Candidate *candidate)
{
    const Loop *loop = &candidate->loop;

    if (!is_dominated_by(candidate, loop->sum_chain) || loop->sum_additions > FEW_SUMS * loop->sum_chain ||
        !keeps_pace_with(candidate, loop->sum_chain))
        return false;
    return add_finding(
        candidate,
        (Finding){"addition-chain", "Loop waits for a running sum",
                  .advice =
                      "keep several partial sums, or allow that with -ffast-math or omp simd reduction"},
        "each addition to its sum waits for the one before", candidate->hotspot->cpu_ns,
        ns_at(candidate, candidate->pace.at_best));
}

static bool is_scalar(const Candidate *candidate)
{
    const Loop *loop = &candidate->loop;
    const int64_t flops = loop_flops(loop);
    const double counted_pct = operations_vector_pct(&candidate->hotspot->exclusive);
    const double lanes = loop_lanes(loop, code_vector_bits(candidate->context, candidate->hotspot) ?: 512);

    if (!loop_is_arithmetic(loop) || !loop_is_scalar(loop) || loop->part == PART_REMAINDER ||
        loop_waits_for_memory(candidate->context->flat, candidate->hotspot))
        return false;
    return add_finding(candidate,
                       (Finding){"scalar-loop", "Loop is not vectorized",
                                 .advice = TEXT(candidate,
                                                "-O3 %s, restrict or omp simd; gcc's -fopt-info-vec-missed "
                                                "tells what is in the way",
                                                architecture_of(candidate)->words.native_option)},
                       TEXT(candidate, "%.0f%% of its arithmetic is scalar",
                            100 - (isnan(counted_pct) ? percent_of(loop->vector_flops, flops) : counted_pct)),
                       candidate->hotspot->cpu_ns,
                       ns_when_faster(candidate, 2 * lanes)); /* with fused multiply-adds */
}

static bool has_narrow_vectors(const Candidate *candidate)
{
    const Loop *loop = &candidate->loop;
    const int64_t widest = code_vector_bits(candidate->context, candidate->hotspot);

    if (loop->vector_flops == 0 || loop->vector_bits >= widest || loop->part == PART_REMAINDER ||
        loop_waits_for_memory(candidate->context->flat, candidate->hotspot))
        return false;
    return add_finding(
        candidate,
        (Finding){"narrow-vectors", "Loop uses part of the vector width",
                  .advice = TEXT(candidate, "compile with %s %s%" PRId64 ", and measure: not every CPU gains",
                                 architecture_of(candidate)->words.native_option,
                                 architecture_of(candidate)->words.width_option, widest)},
        TEXT(candidate, "computes on %" PRId64 " of the CPU's %" PRId64 " bits", loop->vector_bits, widest),
        candidate->hotspot->cpu_ns, ns_when_faster(candidate, (double)widest / (double)loop->vector_bits));
}

static bool is_in_libm(const Run *run, Id stack)
{
    const Location *location = run_location(run, run_stack(run, stack)->location);
    const char *name = run_module(run, run_function(run, location->function)->module)->name;

    return g_str_has_prefix(name, "libm.so") || g_str_has_prefix(name, "libm-2");
}

/* By hotspot: the time in libm of the calls that it makes itself. The caller frees it. */
static LibmTime *measure_libm(const CodeContext *context)
{
    const Run *run = context->run;
    LibmTime *times = g_new0(LibmTime, context->flat->hotspot_count);
    g_autofree int64_t *stack_ns = g_new0(int64_t, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);

        if (run_model_counts(context->model, time->thread) && is_in_libm(run, time->stack))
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

        LibmTime *time = &times[flat_profile_hotspot_at(context->flat, id)];

        time->ns += stack_ns[id];
        if (stack_ns[id] > time->callee_ns)
            *time = (LibmTime){time->ns, run_location(run, stack->location)->callee, stack_ns[id]};
    }
    return times;
}

static void judge(const Candidate *candidate)
{
    static LoopRule *const INNERMOST_RULES[] = {
        stays_in_remainder, is_bound_by_division, is_bound_by_gathers, has_few_trips, is_bound_by_chain,
        is_scalar,          has_narrow_vectors,
    };
    const Hotspot *hotspot = candidate->hotspot;

    if (calls_scalar_libm(candidate))
        return;
    /* The other rules read the loop's own instructions, so the time must be in those. */
    if (hotspot->first_child != NONE || hotspot->with_callees_ns > 2 * hotspot->cpu_ns ||
        2 * hotspot->kernel_ns > hotspot->cpu_ns)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(INNERMOST_RULES); i++)
        if (INNERMOST_RULES[i](candidate))
            return;
}

void find_slow_loops(const CodeContext *context)
{
    g_autofree LibmTime *libm = measure_libm(context);

    for (Id id = 0; id < context->flat->hotspot_count; id++) {
        const Hotspot *hotspot = &context->flat->hotspots[id];

        if (hotspot->loop != NONE && hotspot->with_callees_ns > 0 && !context->explained[id] &&
            flat_profile_is_users(context->flat, hotspot) &&
            flat_profile_loop(context->flat, hotspot).unknown_instructions == 0)
            judge(&(Candidate){context, id, hotspot, flat_profile_loop(context->flat, hotspot),
                               pace_of_loop(context->flat, hotspot), &libm[id]});
    }
}

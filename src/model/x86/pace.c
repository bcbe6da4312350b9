#include "model/x86/pace.h"

#include "model/run/function_hosts.h"

/* The most in one cycle. A lane does two fused multiply-adds. */
enum { INSTRUCTIONS = 8, LOADS = 3, VECTORS_MOVED = 3, LANE_FLOPS = 4 };
enum { WIDEST_BITS = 512 };

/* The peak understates the clock of a core with one vector unit, and a slow clock would understate gains. */
static const double LEAST_GHZ = 3;

const LoopCode *pace_loop_code(const FlatProfile *flat, const Region *region)
{
    return &flat->model->loop_codes[flat_profile_main_loop(flat, region)];
}

/* AMOUNT, of the whole loop, for one iteration. Time that was not counted would make each seem slow. */
static double each_iteration(const FlatProfile *flat, const Region *region, double amount)
{
    const bool is_counted = flat->model->flops->functions[region->function].uncounted_ns == 0;

    return is_counted ? ratio_of(amount, (double)region->exclusive.iterations) : NAN;
}

Pace pace_of_loop(const FlatProfile *flat, const Region *region)
{
    const Host *host = flat->model->function_hosts[region->function].best;
    const Loop loop = flat_profile_loop(flat, region);
    const Operations *counts = &region->exclusive;
    const double vector_bytes = (double)(host ? host->vector_bits : WIDEST_BITS) / 8;
    const double dp_flops = LANE_FLOPS * vector_bytes / sizeof(double);
    const double ghz = fmax(LEAST_GHZ, host ? (double)host->dp_peak_mflops / 1000 / dp_flops : 0);
    const double computing = ((double)counts->dp_flops + (double)counts->sp_flops / 2) / dp_flops;
    const double moving = or_unknown(counts->bytes) / (VECTORS_MOVED * vector_bytes);
    /* Where there is a choice of paths, an iteration may skip nearly all of the instructions. */
    const double issuing = loop.paths > 1 ? 0 : (double)loop.instructions / INSTRUCTIONS;
    const double loading = loop.paths > 1 ? 0 : (double)loop.loads / LOADS;
    /* A gather is no faster than the loads that it replaces. */
    const double gathering = pace_loop_code(flat, region)->indirect ? loading : 0;

    return (Pace){
        .measured = each_iteration(flat, region, (double)region->exclusive_ns * ghz),
        .in_place = fmax(1, fmax(issuing, loading)),
        .at_best = fmax(gathering, each_iteration(flat, region, fmax(computing, moving))),
    };
}
